#include "memory/page_pool.h"

#include <string.h>

#include "base/error.h"
#include "memory/idle_time.h"
#include "sched/reminder.h"

enum { STAGES = 4 }; /* of the idle time; pages go back at most one of them late */

/* Fills the header before each block. */
typedef struct {
  tn_block_header of_region;
  tn_borrower *borrower; /* NULL for a tensor's */
  tn_link link;          /* among the borrower's blocks */
  size_t bytes;
  uint32_t releases_due;
} header;

_Static_assert(sizeof(header) <= TN_REGION_GRAIN, "The header must fit before a block.");

static void end_stage(tn_task *task);
static void time_again(tn_task *task);

static tn_region region = {.part = TN_SCRATCH};

/* Guards what follows, and is taken before the region's. */
static tn_mutex lock = TN_MUTEX_INIT;
static _Atomic bool warm;         /* there has been a run since the last drain */
static tn_borrower *_Atomic last; /* whose ledger shows the free pages */
/* For each of the last stages, from the present one: how far up the region blocks were freed. Free
 * pages above all of them have had no use, and blocks keep low, so few below have had none. */
static uint64_t freed_up_to[1 + STAGES];
static uint64_t stage_began;
static tn_reminder next_stage = {.task = {.work = end_stage, .finish = time_again}};

static header *header_of(const void *block) {
  return (header *)((const char *)block - TN_REGION_GRAIN);
}

static void *block_at(tn_link *link) {
  return (char *)TN_CONTAINER(link, header, link) + TN_REGION_GRAIN;
}

/* ---- The models' ledgers --------------------------------------------------------------------- */

static void show(tn_borrower *borrower) {
  tn__assert_locked(&lock);
  if (!borrower) {
    return;
  }
  size_t shown = borrower->held + (borrower == last ? tn__region_spare(&region) : 0);
  shown = shown < borrower->most ? shown : borrower->most;
  if (shown != borrower->shown) {
    tn__ledger_claim(borrower->ledger, TN_SCRATCH, (int64_t)shown - (int64_t)borrower->shown);
    borrower->shown = shown;
  }
}

static void set_last(tn_borrower *borrower) {
  tn__assert_locked(&lock);
  if (last != borrower) {
    show(atomic_exchange(&last, borrower));
  }
  show(borrower);
}

static void take_from_borrower(header *block) {
  tn__assert_locked(&lock);
  tn_borrower *borrower = block->borrower;
  tn__list_remove(&borrower->blocks, &block->link);
  borrower->held -= block->bytes;
  block->borrower = NULL;
  show(borrower);
}

/* ---- Free pages ------------------------------------------------------------------------------ */

static uint64_t highest_use(void) {
  tn__assert_locked(&lock);
  uint64_t highest = 0;
  for (size_t i = 0; i < TN_COUNT(freed_up_to); i++) {
    highest = freed_up_to[i] > highest ? freed_up_to[i] : highest;
  }
  return highest;
}

static void time_next_stage(void) {
  tn__assert_locked(&lock);
  uint64_t wait = highest_use() ? tn__idle_time() : TN_NEVER;
  tn__reminder_set(&next_stage, wait == TN_NEVER ? TN_NEVER : stage_began + wait / STAGES);
}

static void end_stage(tn_task *task) {
  (void)task;
  tn__lock(&lock);
  memmove(freed_up_to + 1, freed_up_to, STAGES * sizeof *freed_up_to);
  freed_up_to[0] = 0;
  stage_began = tn__now();
  tn__region_trim_above(&region, highest_use());
  show(last);
  tn__unlock(&lock);
}

static void time_again(tn_task *task) {
  (void)task;
  tn__lock(&lock);
  tn__reminder_done(&next_stage);
  time_next_stage();
  tn__unlock(&lock);
}

static void free_for_reuse(void *block) {
  tn__assert_locked(&lock);
  uint64_t end = tn__region_free(block);
  stage_began = highest_use() ? stage_began : tn__now();
  freed_up_to[0] = end > freed_up_to[0] ? end : freed_up_to[0];
  if (tn__reminder_time(&next_stage) == TN_NEVER) {
    time_next_stage();
  }
}

static void drain(void) {
  tn__assert_locked(&lock);
  warm = region.may_take_ahead = false;
  tn__region_trim(&region);
  set_last(NULL);
  memset(freed_up_to, 0, sizeof freed_up_to);
  time_next_stage();
}

void tn__page_pool_drain(void) {
  tn__lock(&lock);
  drain();
  tn__unlock(&lock);
  tn__alarms_end_thread_if_unused();
}

uint64_t tn__page_pool_spare(void) { return tn__region_spare(&region); }

uint64_t tn__page_pool_give_back(uint64_t bytes) {
  tn__lock(&lock);
  size_t gone = tn__region_give_back(&region, bytes);
  show(last);
  tn__unlock(&lock);
  return gone;
}

void tn__page_pool_note_run(void) {
  if (!warm) {
    warm = region.may_take_ahead = true;
  }
}

void tn__page_pool_retime(void) {
  tn__lock(&lock);
  time_next_stage();
  tn__unlock(&lock);
}

/* ---- Blocks ---------------------------------------------------------------------------------- */

static header *fill_header(void *block, size_t bytes) {
  header *head = header_of(block);
  *head = (header){.of_region = head->of_region, .bytes = bytes, .releases_due = 1};
  return head;
}

void *tn__page_pool_take(size_t bytes) {
  void *block = NULL;
  if (bytes > PTRDIFF_MAX / 2) {
    return NULL;
  }
  tn__ledger_add(NULL, TN_SCRATCH, -(int64_t)bytes); /* first, or it would make a peak of scratch */
  if (tn__region_alloc(&region, bytes + TN_REGION_GRAIN, NULL, &block, NULL) != TN_OK) {
    tn__ledger_add(NULL, TN_SCRATCH, (int64_t)bytes);
    return NULL;
  }
  fill_header(block, bytes);
  tn__lock(&lock);
  show(last);
  tn__unlock(&lock);
  return block;
}

void tn__page_pool_release(void *block) {
  header *head = header_of(block);
  tn__lock(&lock);
  if (head->borrower) {
    take_from_borrower(head);
    free_for_reuse(block);
  } else if (--head->releases_due == 0) {
    int64_t bytes = (int64_t)head->bytes;
    (warm ? free_for_reuse : tn__region_free_and_trim)(block);
    tn__ledger_add(NULL, TN_SCRATCH, bytes);
  }
  tn__unlock(&lock);
}

bool tn__page_pool_holds(const void *address) { return tn__region_holds(&region, address); }

size_t tn__page_pool_size_of(const void *block) {
  return header_of(block)->of_region.region == &region ? header_of(block)->bytes : 0;
}

/* ---- Borrowers ------------------------------------------------------------------------------- */

tn_status tn__borrow(tn_borrower *borrower, size_t bytes, bool forced, void **block,
                     tn_error *error) {
  tn__page_pool_note_run();
  if (last) {
    tn__lock(&lock);
    set_last(NULL);
    tn__unlock(&lock);
  }
  TN_TRY(forced ? TN_OK : tn__ledger_check_cap(borrower->ledger, bytes, error));
  TN_TRY(tn__region_alloc(&region, bytes, forced ? NULL : borrower->ledger, block, error));
  header *head = fill_header(*block, bytes);
  head->borrower = borrower;
  tn__lock(&lock);
  tn__list_append(&borrower->blocks, &head->link);
  size_t held = borrower->held += bytes;
  borrower->most = held > borrower->most ? held : borrower->most;
  if (held > borrower->lately) {
    borrower->lately = held;
  }
  show(borrower);
  tn__unlock(&lock);
  return TN_OK;
}

bool tn__borrower_hand_over(tn_borrower *borrower, const void *data, size_t bytes) {
  tn__lock(&lock);
  tn_link *link = borrower->blocks.first;
  while (link && block_at(link) != data) {
    link = link->next;
  }
  if (link) {
    header *head = header_of(data);
    take_from_borrower(head);
    head->bytes = bytes;
    head->releases_due++;
    tn__ledger_add(NULL, TN_SCRATCH, -(int64_t)bytes);
  }
  tn__unlock(&lock);
  return link != NULL;
}

size_t tn__borrower_rest(tn_borrower *borrower) {
  if (!borrower->lately && last != borrower) {
    return 0;
  }
  tn__lock(&lock);
  size_t needed = atomic_exchange(&borrower->lately, 0);
  set_last(borrower);
  size_t spare = borrower->shown > needed ? borrower->shown - needed : 0;
  tn__unlock(&lock);
  return spare;
}

void tn__borrower_trim(tn_borrower *borrower) {
  tn__lock(&lock);
  if (last == borrower) {
    drain();
  }
  borrower->most = borrower->held;
  tn__unlock(&lock);
}

void tn__borrower_end(tn_borrower *borrower) {
  tn__lock(&lock);
  while (borrower->blocks.first) {
    void *block = block_at(borrower->blocks.first);
    take_from_borrower(header_of(block));
    tn__region_free_and_trim(block);
  }
  tn__unlock(&lock);
  tn__borrower_trim(borrower);
}

/* ---- Fork ------------------------------------------------------------------------------------ */

void tn__page_pool_before_fork(void) {
  tn__lock(&lock);
  tn__lock(&region.lock);
}

void tn__page_pool_after_fork(bool in_child) {
  if (in_child) {
    tn__mutex_init(&region.lock);
    tn__mutex_init(&lock);
    tn__lock(&lock);
    next_stage = (tn_reminder){.task = {.work = end_stage, .finish = time_again}};
    drain(); /* each page that it kept would be copied once the parent wrote to it */
  } else {
    tn__unlock(&region.lock);
  }
  tn__unlock(&lock);
}
