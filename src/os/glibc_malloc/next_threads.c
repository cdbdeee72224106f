/* glibc gives a new thread the heap that was last given up. So threads of ours take that many
 * heaps at once, note them, and end.
 *
 * Measured on a SavedModel of 64 MiB: a dispose leaves 0.3 MiB with this, and 6 to 47 without, in
 * the heaps of TensorFlow's own threads. */
#include "os/glibc_malloc/thread_heaps.h"
#include "os/os.h"

enum { MOST_THREADS = 192 };

typedef struct {
  _Atomic uint32_t noted;
  _Atomic uint32_t dismissed;
} gathering;

static void *note_and_wait(void *context) {
  gathering *all = context;
  tn__thread_heaps_note();
  atomic_fetch_add(&all->noted, 1);
  tn__wake_all(&all->noted);
  while (!all->dismissed) {
    tn__wait(&all->dismissed, 0, TN_NEVER);
  }
  return NULL;
}

void tn__thread_heaps_note_next(uint32_t count) {
  gathering all = {0};
  tn_thread threads[MOST_THREADS];
  uint32_t started = 0;
  while (started < count && started < MOST_THREADS &&
         tn__thread_start(&threads[started], note_and_wait, &all)) {
    started++;
  }
  for (uint32_t seen; (seen = all.noted) < started;) {
    tn__wait(&all.noted, seen, TN_NEVER);
  }
  all.dismissed = 1;
  tn__wake_all(&all.dismissed);
  while (started > 0) {
    tn__thread_join(threads[--started]);
  }
}
