/* What this process uses, and what its container allows. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/linux/groups.h"
#include "os/os.h"

#define MOUNT "/sys/fs/cgroup"

static bool read_text(const char *path, char *text, size_t size) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return false;
  }
  ssize_t length = read(file, text, size - 1);
  close(file);
  text[length < 0 ? 0 : length] = '\0';
  return length > 0;
}

static uint64_t status_bytes(const char *status, const char *field) {
  const char *found = strstr(status, field);
  return found ? 1024 * strtoull(found + strlen(field), NULL, 10) : 0;
}

/* A system that does not tell the kinds of page apart, such as gVisor, has no "RssFile" either. */
static uint64_t without_files(const char *field) {
  char status[4096];
  if (!read_text("/proc/self/status", status, sizeof status)) {
    return 0;
  }
  uint64_t all = status_bytes(status, field);
  uint64_t files = status_bytes(status, "RssFile:");
  return all > files ? all - files : 0;
}

/* Files that are mapped later are taken off the system's mark too, so no sight is forgotten. */
static uint64_t most_seen(uint64_t bytes) {
  static _Atomic uint64_t most;
  return tn__raise_to(&most, bytes);
}

uint64_t tn__resident_bytes(void) {
  uint64_t bytes = without_files("VmRSS:");
  most_seen(bytes);
  return bytes;
}

uint64_t tn__resident_peak(void) { return most_seen(without_files("VmHWM:")); }

/* The nth number in a control group's file; zero for "max", -1 or no file. */
static double group_number(const char *folder, const char *name, int nth) {
  char path[TN_PATH_MAX];
  char text[64];
  if (!tn__path_join(path, folder, name) || !read_text(path, text, sizeof text)) {
    return 0;
  }
  char *at = text;
  long long number = 0;
  for (int i = 0; i <= nth; i++) {
    number = strtoll(at, &at, 10);
  }
  return number > 0 ? (double)number : 0;
}

static double group_statistic(const char *folder, const char *field) {
  char path[TN_PATH_MAX];
  char text[4096];
  bool read = tn__path_join(path, folder, "memory.stat") && read_text(path, text, sizeof text);
  const char *found = read ? strstr(text, field) : NULL;
  return found ? (double)strtoull(found + strlen(field), NULL, 10) : 0;
}

/* Version 1's own account of the groups above, which a container may not have mounted. */
static double inherited_memory(const char *folder) {
  return group_statistic(folder, "hierarchical_memory_limit ");
}

/* These two read version 2's file, or else version 1's. */

static double group_memory(const char *folder) {
  double bytes = group_number(folder, "memory.max", 0);
  bytes = bytes > 0 ? bytes : inherited_memory(folder);
  return bytes > 0 ? bytes : group_number(folder, "memory.limit_in_bytes", 0);
}

static double group_cores(const char *folder) {
  double quota = group_number(folder, "cpu.max", 0);
  double period = group_number(folder, "cpu.max", 1);
  if (quota == 0) {
    quota = group_number(folder, "cpu.cfs_quota_us", 0);
    period = group_number(folder, "cpu.cfs_period_us", 0);
  }
  return period > 0 ? quota / period : 0;
}

/* The tightest limit on this process's groups and those above them. */
static double tightest(const char *root, double limit, double (*limit_of)(const char *folder)) {
  char folder[TN_PATH_MAX];
  char groups[4096];
  snprintf(folder, sizeof folder, "%s/proc/self/cgroup", root);
  if (!read_text(folder, groups, sizeof groups)) {
    return limit;
  }
  char *rest = NULL;
  for (char *line = strtok_r(groups, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
    char *controllers = strchr(line, ':');
    char *group = controllers ? strchr(controllers + 1, ':') : NULL;
    if (!group) {
      continue;
    }
    *group++ = '\0';
    snprintf(folder, sizeof folder, "%s%s/%s%s", root, MOUNT, controllers + 1, group);
    while (strlen(folder) >= strlen(root) + strlen(MOUNT)) {
      double found = limit_of(folder);
      limit = found > 0 && found < limit ? found : limit;
      *strrchr(folder, '/') = '\0';
    }
  }
  return limit;
}

uint64_t tn__group_memory_limit(const char *root, uint64_t limit) {
  return (uint64_t)tightest(root, (double)limit, group_memory);
}

uint64_t tn__memory_limit(void) {
  return tn__group_memory_limit("", (uint64_t)sysconf(_SC_PHYS_PAGES) * tn__page_size());
}

static double group_room(const char *folder) {
  double limit = group_memory(folder);
  double used = group_number(folder, "memory.current", 0);
  used = used > 0
             ? used - group_statistic(folder, "\nactive_file ") -
                   group_statistic(folder, "\ninactive_file ")
             : group_statistic(folder, "\ntotal_rss ") + group_statistic(folder, "\ntotal_shmem ");
  return limit == 0 ? 0 : limit > used + 1 ? limit - used : 1;
}

uint64_t tn__group_memory_available(const char *root, uint64_t available) {
  return (uint64_t)tightest(root, (double)available, group_room);
}

uint64_t tn__memory_available(void) {
  char text[4096];
  bool read = read_text("/proc/meminfo", text, sizeof text);
  return tn__group_memory_available("", read ? status_bytes(text, "MemAvailable:") : 0);
}

uint32_t tn__core_count(void) {
  static _Atomic uint32_t quota; /* read once, as that takes dozens of files */
  if (!quota) {
    quota = (uint32_t)(tightest("", 1 << 16, group_cores) + 0.999);
  }
  cpu_set_t allowed;
  long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                   : sysconf(_SC_NPROCESSORS_ONLN);
  cores = cores < (long)quota ? cores : (long)quota;
  return cores < 1 ? 1 : (uint32_t)cores;
}
