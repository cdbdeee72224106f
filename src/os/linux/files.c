/* Reaching open and mapped files. */
#include <fcntl.h>
#include <linux/memfd.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/posix/system.h"
#include "os/reopen.h"

bool tn__file_alias(const tn_file *file, char alias[TN_ALIAS_MAX]) {
  snprintf(alias, TN_ALIAS_MAX, "/proc/self/fd/%d", (int)file->native);
  return tn__file_has_stamp(file, tn__path_stamp(alias));
}

/* Android's C library has no function for it before API 30. */
int tn__nameless_file(void) { return (int)syscall(SYS_memfd_create, "tenure-model", MFD_CLOEXEC); }

/* A line is "START-END MODE OFFSET DEVICE INODE PATH". Its device may not be the one that a stamp
 * has, as in a container, so only the inode counts. */
bool tn__mapping_at(uintptr_t address, tn_mapped_range *found) {
  enum { START, END, INODE = 5 };
  uint64_t fields[INODE + 1] = {0};
  size_t field = 0;
  char text[512];
  int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  *found = (tn_mapped_range){0};
  for (ssize_t length; !found->end && (length = read(maps, text, sizeof text)) > 0;) {
    for (const char *at = text; at < text + length && !found->end; at++) {
      if (*at == '\n') {
        if (fields[START] <= address && address < fields[END]) {
          *found = (tn_mapped_range){fields[START], fields[END], fields[INODE]};
        }
        fields[START] = fields[END] = fields[INODE] = field = 0;
      } else if (*at == ' ' || (*at == '-' && field == START)) {
        field++;
      } else if (field <= INODE) {
        fields[field] = fields[field] * (field == INODE ? 10 : 16) +
                        (uint64_t)(*at <= '9' ? *at - '0' : *at - 'a' + 10);
      }
    }
  }
  close(maps);
  return found->end;
}
