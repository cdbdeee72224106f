/* The region against a simple model of it: a list of live blocks, each filled with its own byte. */
#include <pthread.h>
#include <string.h>

#include "engines/onnx/helpers.h"
#include "memory/region.h"

enum { SLOTS = 64, STEPS = 2500, THREADS = 4 };

typedef struct {
  unsigned char *data;
  size_t bytes;
  unsigned char fill;
} block;

typedef struct {
  tn_region *region;
  uint64_t random;
  block live[SLOTS];
  uintptr_t lowest, highest; /* of all the addresses ever given out */
  unsigned widen;            /* blocks are this many powers of two larger */
  bool shared;               /* others use the region too */
  long faults;               /* counted, since only the main thread may assert */
} user;

static tn_ledger *ledger;
static tn_region region;

static void open_region(uint64_t cap) {
  ledger = tn__ledger_new(cap);
  tn__region_init(&region, ledger, TN_SCRATCH);
}

static void close_region(void) {
  tn__region_destroy(&region);
  assert_int_equal(tn__ledger_now(ledger, TN_SCRATCH), 0);
  tn__ledger_release(ledger);
}

static uintptr_t end_of(const block *b) {
  return (uintptr_t)b->data - TN_REGION_GRAIN + tn__region_footprint(b->bytes);
}

static bool is_filled(const unsigned char *data, const block *b) {
  return b->bytes == 0 || (data[0] == b->fill && memcmp(data, data + 1, b->bytes - 1) == 0);
}

static void drop(user *u, block *b, bool trim) {
  u->faults += !is_filled(b->data, b);
  if (trim) {
    tn__region_free_and_trim(b->data);
  } else {
    tn__region_free(b->data);
  }
  b->data = NULL;
}

static void step(user *u) {
  block *b = &u->live[next_random(&u->random) % SLOTS];
  uint64_t choice = next_random(&u->random) % 100;
  if (choice < 2) {
    tn__region_trim(u->region);
  } else if (choice < 4) {
    tn__region_give_back(u->region, next_random(&u->random) % (1 << 20));
  } else if (b->data) {
    drop(u, b, choice < 20);
  } else {
    if (!u->shared && !u->region->segments) {
      u->lowest = u->highest = 0;
    }
    b->bytes = next_random(&u->random) % ((size_t)1 << next_random(&u->random) % 20);
    b->bytes <<= u->widen;
    b->fill = (unsigned char)(1 + choice);
    if (tn__region_alloc(u->region, b->bytes, ledger, (void **)&b->data, NULL) == TN_OK) {
      uintptr_t start = (uintptr_t)b->data;
      u->faults += start % TN_REGION_GRAIN != 0;
      memset(b->data, b->fill, b->bytes);
      u->lowest = !u->lowest || start < u->lowest ? start : u->lowest;
      u->highest = end_of(b) > u->highest ? end_of(b) : u->highest;
    }
  }
}

static void drop_all(user *u) {
  for (int i = 0; i < SLOTS; i++) {
    if (u->live[i].data) {
      drop(u, &u->live[i], false);
    }
  }
}

static size_t resident_by_the_system(const user *u) {
  size_t page = tn__page_size();
  uintptr_t start = u->lowest / page * page;
  return page * resident_pages((char *)start, (u->highest - start + page - 1) / page);
}

/* The bytes of the pages that live blocks touch, with their headers. */
static size_t needed_by(const user *u) {
  static bool touched[1 << 14];
  size_t page = tn__page_size(), total = 0;
  memset(touched, 0, sizeof touched);
  for (const block *b = u->live; b < u->live + SLOTS; b++) {
    uintptr_t start = (uintptr_t)b->data;
    for (size_t at = (start - TN_REGION_GRAIN) / page; start && at * page < end_of(b); at++) {
      total += touched[at - u->lowest / page] ? 0 : page;
      touched[at - u->lowest / page] = true;
    }
  }
  return total;
}

static void counts_exactly_what_is_resident(void **state) {
  (void)state;
  for (uint64_t seed = 1; seed <= 6; seed++) {
    uint64_t cap = seed % 2 ? 0 : 600 << 10;
    open_region(cap);
    user u = {.region = &region, .random = seed};
    for (int i = 1; i <= STEPS; i++) {
      step(&u);
      uint64_t counted = tn__ledger_now(ledger, TN_SCRATCH);
      assert_true(!cap || counted <= cap);
      if (i > 100 && counted != resident_by_the_system(&u)) {
        fail_msg("seed %d, step %d: the count is wrong", (int)seed, i);
      }
      if (i % 100 == 0) {
        tn__region_trim(&region);
        assert_int_equal(tn__ledger_now(ledger, TN_SCRATCH), needed_by(&u));
      }
    }
    drop_all(&u);
    assert_int_equal(u.faults, 0);
    tn__region_trim(&region);
    assert_null(region.segments);
    close_region();
  }
}

static void *churn(void *context) {
  for (int i = 0; i < STEPS; i++) {
    step(context);
  }
  drop_all(context);
  return NULL;
}

static void serves_threads_at_once(void **state) {
  (void)state;
  open_region(0);
  static user users[THREADS];
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) {
    users[i] = (user){.region = &region, .random = 100 + (uint64_t)i, .shared = true};
    assert_int_equal(pthread_create(&threads[i], NULL, churn, &users[i]), 0);
  }
  for (int i = 0; i < THREADS; i++) {
    pthread_join(threads[i], NULL);
    assert_int_equal(users[i].faults, 0);
  }
  tn__region_trim(&region);
  assert_int_equal(tn__ledger_now(ledger, TN_SCRATCH), 0);
  close_region();
}

static void *take(size_t bytes) {
  void *data = NULL;
  assert_ok(tn__region_alloc(&region, bytes, ledger, &data, &last_error));
  return data;
}

static void merges_neighbours_and_takes_the_lowest_fit(void **state) {
  (void)state;
  open_region(0);
  void *wide[] = {take(5000), take(5000), take(5000)};
  take(1);
  void *snug = take(9000);
  take(1);
  tn__region_free(snug);
  tn__region_free(wide[0]);
  tn__region_free(wide[2]);
  tn__region_free(wide[1]);
  assert_ptr_equal(take(9000), wide[0]);
  assert_ptr_equal(take(9000), snug);
  close_region();
}

static void can_be_read_past_its_last_block(void **state) {
  (void)state;
  open_region(0);
  size_t bytes = (1 << 20) - TN_REGION_GRAIN;
  volatile char *data = take(bytes);
  assert_int_equal(data[bytes + TN_REGION_GRAIN - 1], 0);
  close_region();
}

/* Windows has no huge pages for us, and frees addresses only a whole reservation at a time. */
#ifndef _WIN32
#include <sys/mman.h>

/* Blocks of up to 8 MiB, which get huge pages where the system has them. */
static void counts_exactly_with_huge_pages(void **state) {
  (void)state;
  open_region(0);
  user u = {.region = &region, .random = 7, .widen = 4};
  for (int i = 1; i <= STEPS / 2; i++) {
    step(&u);
    if (i > 100 && tn__ledger_now(ledger, TN_SCRATCH) != resident_by_the_system(&u)) {
      fail_msg("step %d: the count is wrong", i);
    }
  }
  drop_all(&u);
  assert_int_equal(u.faults, 0);
  close_region();
}

static bool is_mapped(const char *address) {
  unsigned char flag;
  return mincore((void *)(address - (uintptr_t)address % tn__page_size()), 1, &flag) == 0;
}

static void grows_in_place_and_gives_addresses_back(void **state) {
  (void)state;
  open_region(0);
  char *first = take(1), *beyond = first + (1 << 20);
  assert_false(is_mapped(beyond));
  char *large = take(8 << 20);
  assert_ptr_equal(large, first + tn__region_footprint(1));
  tn__region_free(large);
  tn__region_trim(&region);
  assert_false(is_mapped(beyond));

  /* With a neighbour in the way, it goes on elsewhere. */
  size_t page = tn__page_size();
  char *wanted = beyond - (uintptr_t)beyond % page;
  char *other = mmap(wanted, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert_ptr_equal(other, wanted);
  *other = 7;
  memset(take(8 << 20), 1, 8 << 20);
  close_region();
  assert_int_equal(*other, 7);
  munmap(other, page);
}

static void a_kept_block_keeps_no_addresses_below_it(void **state) {
  (void)state;
  long blocks = tn__live_blocks();
  open_region(0);
  char *low = take(100), *wide = take(64 << 20), *kept = take(1 << 20);
  memset(kept, 7, 1 << 20);
  tn__region_free_and_trim(wide);
  assert_false(is_mapped(wide + (1 << 20)));
  assert_false(is_mapped(kept - (1 << 20)));
  assert_true(is_filled((unsigned char *)kept, &(block){.bytes = 1 << 20, .fill = 7}));
  assert_at_most(tn__ledger_now(ledger, TN_SCRATCH), (1 << 20) + 3 * tn__page_size());
  char *again = take(64 << 20);
  tn__region_free_and_trim(kept);
  tn__region_free_and_trim(low);
  tn__region_free_and_trim(again);
  assert_null(region.segments);
  close_region();
  assert_int_equal(tn__live_blocks(), blocks);
}
#endif

static void refuses_cleanly(void **state) {
  (void)state;
  long blocks = tn__live_blocks();
  void *data;
  for (long nth = 1;; nth++) {
    open_region(0);
    tn__fault_arm(nth, true);
    tn_status status = tn__region_alloc(&region, 100000, ledger, &data, NULL);
    bool failed = tn__fault_disarm();
    assert_int_equal(status, failed ? TN_NO_MEMORY : TN_OK);
    memset(take(100000), 1, 100000);
    close_region();
    assert_int_equal(tn__live_blocks(), blocks);
    if (!failed) {
      break;
    }
  }
  open_region(1 << 20);
  assert_int_equal(tn__region_alloc(&region, SIZE_MAX, ledger, &data, NULL), TN_NO_MEMORY);
  assert_int_equal(tn__region_alloc(&region, (size_t)3 << 30, ledger, &data, NULL), TN_OVER_BUDGET);
  assert_int_equal(tn__region_alloc(&region, 2 << 20, NULL, &data, NULL), TN_OK);
  close_region();
}

int main(void) {
#ifdef __SANITIZE_THREAD__
  cmocka_set_test_filter("*threads*"); /* it chooses the addresses, which the others look at */
#endif
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(counts_exactly_what_is_resident),
      cmocka_unit_test(serves_threads_at_once),
      cmocka_unit_test(merges_neighbours_and_takes_the_lowest_fit),
      cmocka_unit_test(can_be_read_past_its_last_block),
#ifndef _WIN32
      cmocka_unit_test(counts_exactly_with_huge_pages),
      cmocka_unit_test(grows_in_place_and_gives_addresses_back),
      cmocka_unit_test(a_kept_block_keeps_no_addresses_below_it),
#endif
      cmocka_unit_test(refuses_cleanly),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
