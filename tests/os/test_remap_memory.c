/* Moving pages on an older kernel, which unmaps a fixed target before it finds that it must fail.
 */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/os.h"
#include "os/shared.h"
#include "support/support.h"

enum { BYTES = 1 << 20, ROOM = 1 << 16 };

static bool fails, gap_is_taken;
static char *gap;

/* Takes the C library's place in this program. */
void *mremap(void *addr, size_t old_len, size_t new_len, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized)
  char *target = flags & MREMAP_FIXED ? va_arg(rest, char *) : NULL;
  va_end(rest);
  if (!target || !fails) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (void *)syscall(SYS_mremap, addr, old_len, new_len, flags, target);
  }
  munmap(target, new_len);
  if (gap_is_taken) { /* as by another thread */
    gap = mmap(target, new_len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
               0);
    memset(gap, 9, new_len);
  }
  errno = ENOMEM;
  return MAP_FAILED;
}

static bool is_mapped(char *pages) { return msync(pages, tn__page_size(), MS_ASYNC) == 0; }

static void assert_filled(char *pages, int value) {
  assert_true(is_mapped(pages));
  assert_true(pages[0] == value && memcmp(pages, pages + 1, BYTES - 1) == 0);
}

static void a_failed_move_leaves_another_threads_memory_alone(void **state) {
  (void)state;
  long blocks = tn__live_blocks();
  char *from = memset(tn__pages_map(BYTES), 7, BYTES);
  fails = gap_is_taken = true;
  assert_null(tn__pages_move(from, BYTES, ROOM, ROOM));
  assert_filled(from, 7);
  assert_filled(gap, 9);
  assert_false(is_mapped(gap - ROOM) || is_mapped(gap + BYTES));

  fails = false;
  char *moved = tn__pages_move(from, BYTES, ROOM, ROOM);
  assert_filled(moved + ROOM, 7);
  assert_filled(from, 0);
  tn__pages_unmap(moved, BYTES + 2 * ROOM);
  tn__pages_unmap(from, BYTES);
  assert_int_equal(tn__live_blocks(), blocks);
}

static void shared_memory_keeps_its_address_when_a_move_fails(void **state) {
  (void)state;
  tn_shared memory = tn__shared_new(BYTES);
  tn_mapping ours = tn__shared_map(memory, TN_VIEW_WRITE);
  tn_mapping theirs = tn__shared_map(memory, TN_VIEW_WRITE);
  memset(ours.data, 7, BYTES);
  fails = true;
  gap_is_taken = false;
  tn__shared_make_private(ours);
  memset(theirs.data, 8, BYTES);
  assert_filled(ours.data, 7);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_failed_move_leaves_another_threads_memory_alone),
      cmocka_unit_test(shared_memory_keeps_its_address_when_a_move_fails)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
