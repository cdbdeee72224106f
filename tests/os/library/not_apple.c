/* With some files of src/os/linux, this stands in for src/os/apple, so that the rest of Apple's
 * build runs on Linux. */
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "os/child.h"
#include "os/os.h"
#include "os/portable/semaphore.h"

_Static_assert(sizeof(sem_t) <= sizeof(tn_semaphore), "it must fit");

bool tn__semaphore_init(tn_semaphore *semaphore) { return sem_init((sem_t *)semaphore, 0, 0) == 0; }

void tn__semaphore_post(tn_semaphore *semaphore) { sem_post((sem_t *)semaphore); }

void tn__semaphore_wait(tn_semaphore *semaphore, uint64_t nanoseconds) {
  uint64_t end = tn__now() + nanoseconds;
  struct timespec until = {(time_t)(end / (1000 * TN_MS)), (long)(end % (1000 * TN_MS))};
  sem_clockwait((sem_t *)semaphore, CLOCK_MONOTONIC, &until);
}

uint64_t tn__child_bytes(const tn_child *child) {
  char text[128];
  snprintf(text, sizeof text, "/proc/%d/statm", child->id);
  FILE *sizes = fopen(text, "re");
  char *at = sizes ? fgets(text, sizeof text, sizes) : NULL;
  uint64_t pages[3] = {0}; /* mapped; resident; of those, shared or from files */
  for (size_t i = 0; at && i < TN_COUNT(pages); i++) {
    pages[i] = strtoull(at, &at, 10);
  }
  if (sizes) {
    fclose(sizes);
  }
  return pages[1] > pages[2] ? (pages[1] - pages[2]) * tn__page_size() : 0;
}
