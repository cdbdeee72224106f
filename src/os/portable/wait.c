/* Waiting on a word where the system has no public call for it. A waiter takes a seat, which has a
 * semaphore, and writes the word's address on it. Waking takes no lock, and never reads the word.
 */
#include "os/wait.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "os/portable/semaphore.h"

#define LONGEST_SLEEP (3600 * (1000 * TN_MS))

/* Reused and never freed, so that a signal handler can walk them. */
typedef struct seat {
  struct seat *next;
  pid_t process;            /* a forked child has neither its waiter nor its semaphore */
  const void *_Atomic word; /* NULL while it is free */
  tn_semaphore semaphore;
} seat;

static seat *_Atomic rows[17];
static const char woken; /* in place of a seat's word, until its waiter leaves */

static seat *_Atomic *row_of(const void *word) { return &rows[(uintptr_t)word % TN_COUNT(rows)]; }

static bool change_word(seat *place, const void *from, const void *to) {
  return place->word == from && place->process == getpid() &&
         atomic_compare_exchange_strong(&place->word, &from, to);
}

static seat *take_seat(const void *word) {
  seat *_Atomic *row = row_of(word);
  for (seat *place = *row; place; place = place->next) {
    if (change_word(place, NULL, word)) {
      return place;
    }
  }
  seat *added = calloc(1, sizeof *added);
  if (!added || !tn__semaphore_init(&added->semaphore)) {
    free(added);
    return NULL;
  }
  added->process = getpid();
  added->word = word;
  while (!atomic_compare_exchange_weak(row, &added->next, added)) {
  }
  return added;
}

/* A post that comes too late for its waiter only makes the seat's next one return early. */
void tn__wait(_Atomic uint32_t *word, uint32_t seen, uint64_t deadline) {
  seat *place = take_seat(word);
  if (!place) {
    nanosleep(&(struct timespec){.tv_nsec = TN_MS}, NULL);
    return;
  }
  uint64_t now = tn__now();
  if (*word == seen && now < deadline) {
    tn__semaphore_wait(&place->semaphore,
                       deadline - now < LONGEST_SLEEP ? deadline - now : LONGEST_SLEEP);
  }
  place->word = NULL;
}

static void wake(const void *word, bool all) {
  int saved = errno;
  atomic_thread_fence(memory_order_seq_cst); /* however the word was stored */
  for (seat *place = *row_of(word); place; place = place->next) {
    if (change_word(place, word, &woken)) {
      tn__semaphore_post(&place->semaphore);
      if (!all) {
        break;
      }
    }
  }
  errno = saved;
}

void tn__wake_all(_Atomic uint32_t *word) { wake(word, true); }
void tn__wake_one(_Atomic uint32_t *word) { wake(word, false); }
