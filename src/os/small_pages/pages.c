/* For a system with neither huge pages nor a call that makes pages resident. */
#include "os/pages.h"

/* No quicker than the faults, but what has been counted as resident then is. The first and last
 * page may be shared with another thread's block. */
void tn__pages_populate(void *pages, size_t bytes) {
  for (size_t at = 0, page = tn__page_size(); at < bytes; at += page) {
    atomic_fetch_add((volatile _Atomic char *)pages + at, 0);
  }
}

void tn__pages_populate_huge(void *pages, size_t bytes) { tn__pages_populate(pages, bytes); }

void tn__pages_split_huge(void *pages, size_t bytes) { (void)pages, (void)bytes; }
