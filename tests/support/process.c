#include "support/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void read_text(const char *path, char *text, size_t size) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
  text[length < 0 ? 0 : length] = '\0';
  if (file >= 0) {
    close(file);
  }
}

static int64_t status_field(long process, const char *field) {
  char path[64];
  char text[4096];
  snprintf(path, sizeof path, "/proc/%ld/status", process);
  read_text(path, text, sizeof text);
  const char *found = strstr(text, field);
  return found ? strtoll(found + strlen(field), NULL, 10) : 0;
}

static int64_t resident_of(long process) {
  return 1024 * (status_field(process, "RssAnon:") + status_field(process, "RssShmem:"));
}

static int64_t one(long number) {
  (void)number;
  return 1;
}

/* Adds up `each` over a folder's numbered entries. */
static int64_t sum_entries(const char *path, int64_t (*each)(long)) {
  int64_t sum = 0;
  DIR *folder = opendir(path);
  if (!folder) {
    abort();
  }
  for (struct dirent *entry; (entry = readdir(folder));) {
    sum += entry->d_name[0] == '.' ? 0 : each(strtol(entry->d_name, NULL, 10));
  }
  closedir(folder);
  return sum;
}

static int64_t sum_children(long thread, int64_t (*each)(long)) {
  char path[64];
  char text[4096];
  snprintf(path, sizeof path, "/proc/self/task/%ld/children", thread);
  read_text(path, text, sizeof text);
  int64_t sum = 0;
  char *at = text;
  for (long child; (child = strtol(at, &at, 10)) > 0;) {
    sum += each(child);
  }
  return sum;
}

static int64_t resident_of_children(long thread) { return sum_children(thread, resident_of); }

static int64_t children_of(long thread) { return sum_children(thread, one); }

int64_t resident_bytes(void) {
  return resident_of(getpid()) + sum_entries("/proc/self/task", resident_of_children);
}

int64_t mapped_bytes(const char *name) {
  FILE *mappings = fopen("/proc/self/smaps", "re");
  int64_t bytes = 0;
  int wanted = 0;
  for (char line[4200]; mappings && fgets(line, sizeof line, mappings);) {
    wanted |= strstr(line, name) != NULL;
    if (strncmp(line, "Rss:", 4) == 0) {
      bytes += wanted ? 1024 * strtoll(line + 4, NULL, 10) : 0;
      wanted = 0;
    }
  }
  if (!mappings || fclose(mappings) != 0) {
    abort();
  }
  return bytes;
}

int64_t peak_resident_bytes(void) {
  return 1024 * (status_field(getpid(), "VmHWM:") - status_field(getpid(), "RssFile:"));
}

void reset_peak(void) {
  int file = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
  if (file < 0 || write(file, "5", 1) != 1) {
    abort();
  }
  close(file);
}

/* A thread that has been joined is still listed for a moment, with this among its flags. */
static int64_t is_not_ending(long thread) {
  enum { EXITING = 4, FIELDS_FROM_NAME_TO_FLAGS = 7 };
  char path[64];
  char text[512];
  snprintf(path, sizeof path, "/proc/self/task/%ld/stat", thread);
  read_text(path, text, sizeof text);
  const char *field = strrchr(text, ')');
  for (int i = 0; field && i < FIELDS_FROM_NAME_TO_FLAGS; i++) {
    field = strchr(field + 1, ' ');
  }
  return field && !(strtoul(field, NULL, 10) & EXITING);
}

int thread_count(void) { return (int)sum_entries("/proc/self/task", is_not_ending); }

void await_thread_count(int most) {
  for (int waited = 0; thread_count() > most && waited < 5000; waited++) {
    usleep(1000);
  }
}

int open_file_count(void) { return (int)sum_entries("/proc/self/fd", one); }

int child_count(void) { return (int)sum_entries("/proc/self/task", children_of); }
