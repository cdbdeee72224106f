/* How tensors cross, and what the host refuses to take from a worker. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "engines/remote/values.h"
#include "remote.h"
#include "value/sharing.h"

enum { LARGE = TN_OWN_PAGES_FROM / sizeof(float) };

static tn_value shared_tensor(uint32_t rank, const int64_t *shape) {
  tn_tensor_options options = {sizeof options, TN_FLOAT32, rank, shape, .flags = TN_TENSOR_SHARED};
  tn_value tensor;
  assert_ok(tn_tensor_create(&options, &tensor, &last_error));
  return tensor;
}

static float *data_of(tn_value tensor) { return look_at(tensor).data; }

TEST(shared_tensors_are_not_copied_and_the_others_say_so) {
  tn_model model = load("batch");
  for (int shared = 0; shared < 4; shared++) {
    tn_io x = {.value = (shared & 1 ? shared_tensor : ramp)(SHAPE(LARGE, 3))};
    tn_io y = {.value = (shared & 2 ? shared_tensor : ramp)(SHAPE(LARGE, 3))};
    for (int round = 0; round < 2; round++) {
      data_of(x.value)[3 * LARGE - 1] = (float)round;
      assert_ok(run_model(model, &x, 1, &y, 1));
      assert_true(data_of(y.value)[3 * LARGE - 1] == (float)(2 * round + 1));
    }
    assert_int_equal(x.copied, !(shared & 1));
    assert_int_equal(y.copied, !(shared & 2));
    release_all(&x, 1);
    release_all(&y, 1);
  }
}

/* Each copy would go through the stage, whose pages the system counts. */
TEST(a_run_of_shared_tensors_touches_no_other_shared_memory) {
  tn_model model = load("batch");
  tn_io x = {.value = shared_tensor(SHAPE(8 * LARGE, 3))};
  tn_io y = {.value = shared_tensor(SHAPE(8 * LARGE, 3))};
  assert_ok(run_model(model, &x, 1, &y, 1));
  assert_at_most(strtol(status_field(getpid(), "RssShmem"), NULL, 10), 64);
  assert_at_most(strtol(status_field(worker_id(), "RssShmem"), NULL, 10), 64);
  tn_model_dispose(model, 0);
  assert_true(data_of(y.value)[24 * LARGE - 1] == 1);
  release_all(&x, 1);
  release_all(&y, 1);
}

TEST(thousands_of_outputs_hold_no_files_and_outlive_a_killed_worker) {
  static tn_value kept[2000];
  tn_model model = load("identity_float32");
  tn_io x = {.value = ramp(SHAPE(LARGE))};
  int files = open_file_count();
  for (size_t i = 0; i < COUNT(kept); i++) {
    tn_io y = {0};
    data_of(x.value)[LARGE - 1] = (float)i;
    assert_ok(run_model(model, &x, 1, &y, 1));
    kept[i] = y.value;
  }
  assert_int_equal(open_file_count(), files);
  kill_idle_worker();
  tn_model_dispose(model, 0);
  assert_int_equal(shared_mapping_count(), COUNT(kept));
  for (size_t i = 0; i < COUNT(kept); i++) {
    assert_true(data_of(kept[i])[LARGE - 1]++ == (float)i);
    tn_value_release(kept[i]);
  }
  release_all(&x, 1);
}

TEST(a_sequence_may_have_more_large_items_than_one_message_has_descriptors) {
  tn_value items[300];
  for (size_t i = 0; i < COUNT(items); i++) {
    items[i] = shared_tensor(SHAPE(i % 10 ? LARGE : 1));
    data_of(items[i])[0] = (float)i;
    assert_int_equal(look_at(items[i]).flags, i < TN_MOST_SHARED ? TN_TENSOR_SHARED : 0);
  }
  tn_io inputs[] = {{0}, {.value = FLOATS(300)}};
  tn_io y = {.name = "y"};
  assert_ok(tn_value_create(TN_KIND_SEQUENCE, items, COUNT(items), &inputs[0].value, &last_error));
  assert_ok(run_model(load("sequence"), inputs, 2, &y, 1));
  assert_int_equal(look_at(y.value).count, COUNT(items) + 1);
  for (size_t i = 0; i < COUNT(items); i++) {
    assert_true(data_of(look_at(y.value).items[i])[0] == (float)i);
    tn_value_release(items[i]);
  }
  release_all(inputs, 2);
  release_all(&y, 1);
}

TEST(a_forked_child_writes_to_its_own_tensors) {
  tn_model model = load("identity_float32");
  tn_value output = run_one(model, ramp(SHAPE(LARGE)));
  tn_value shared = shared_tensor(SHAPE(2));
  data_of(shared)[0] = 1;
  pid_t child = fork();
  if (child == 0) {
    data_of(output)[1] = data_of(shared)[1] = 9;
    float *same = data_of(run_one(model, shared));
    _exit(same[0] != 1 || same[1] != 9 || tn_shutdown(60000) != TN_OK);
  }
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
  assert_true(data_of(output)[1] == 1 && data_of(shared)[1] == 0);
  tn_value_release(output);
  tn_value_release(shared);
}

TEST(a_limit_on_the_size_of_files_is_an_error_and_no_signal) {
  tn_model model = load("batch");
  struct rlimit usual;
  getrlimit(RLIMIT_FSIZE, &usual);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, usual.rlim_max});
  tn_status status = try_batch(model, 1);
  setrlimit(RLIMIT_FSIZE, &usual);
  assert_fails(status, TN_NO_MEMORY, "shared memory");
  assert_ok(try_batch(model, 1));
}

/* With a stage of 256 bytes, and one tensor's pages of 16 bytes. */
static tn_status take(size_t count, const int64_t *numbers) {
  static char stage[256];
  tn_dock dock = {.stage = {stage, sizeof stage}, .copies = true};
  tn__dock_add(&dock, (tn_mapping){tn__pages_map(16 + TN_PADDING), 16 + TN_PADDING});
  tn_reader in = {(const char *)numbers, count * sizeof *numbers, false};
  tn_datum *value = NULL;
  tn_status status = tn__get_value(&in, &dock, &value, &last_error);
  tn__datum_release(value);
  tn__dock_clear(&dock);
  return status;
}

#define FLOAT_ROW(length, ...) SHAPE(TN_KIND_TENSOR, TN_FLOAT32, 1, length, __VA_ARGS__)
#define assert_refused(message) assert_fails(take(message), TN_CRASHED, "makes no sense")

TEST(every_size_and_offset_is_checked) {
  assert_ok(take(FLOAT_ROW(16, TN_ON_STAGE, 128)));
  assert_refused(FLOAT_ROW(17, TN_ON_STAGE, 128));
  assert_refused(FLOAT_ROW(1, TN_ON_STAGE, 256));
  assert_refused(FLOAT_ROW(1, TN_ON_STAGE, -64));
  assert_refused(FLOAT_ROW(1, TN_ON_STAGE, 1));
  assert_refused(FLOAT_ROW(INT64_MAX / 2 + 2, TN_ON_STAGE, 0));
  assert_refused(FLOAT_ROW(-1, TN_ON_STAGE, 0));
  assert_ok(take(FLOAT_ROW(4, TN_IN_PAGES)));
  assert_refused(FLOAT_ROW(5, TN_IN_PAGES));
  assert_refused(FLOAT_ROW(3, TN_IN_PAGES));
  assert_ok(take(FLOAT_ROW(2, TN_IN_MESSAGE, 8, 0)));
  assert_refused(FLOAT_ROW(3, TN_IN_MESSAGE, 8, 0));
  assert_refused(FLOAT_ROW(3, TN_IN_MESSAGE, 12, 0));
  assert_refused(SHAPE(TN_KIND_TENSOR, TN_FLOAT32, TN_MAX_RANK + 1));
  assert_refused(SHAPE(TN_KIND_TENSOR, TN_STRING, 1, 1LL << 40, 1LL << 40));
  assert_refused(SHAPE(TN_KIND_TENSOR, TN_STRING, 1, 1, 1, 9, 0));
  assert_refused(SHAPE(TN_KIND_SEQUENCE, 1LL << 40));
  assert_refused(SHAPE(TN_KIND_MAP, 0));
}

TEST(memory_that_a_worker_could_still_change_is_refused) {
  int unsealed = memfd_create("tenure", MFD_CLOEXEC);
  tn_shared writable = tn__shared_new(4096);
  assert_int_equal(ftruncate(unsealed, 4096), 0);
  assert_null(tn__shared_map(unsealed, TN_VIEW_PRIVATE).data);
  assert_null(tn__shared_map(writable, TN_VIEW_PRIVATE).data);
  assert_int_equal(ftruncate((int)writable, 0), -1);
  close(unsealed);
  tn__shared_close(writable);
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      REMOTE(shared_tensors_are_not_copied_and_the_others_say_so),
      REMOTE(a_run_of_shared_tensors_touches_no_other_shared_memory),
      REMOTE(thousands_of_outputs_hold_no_files_and_outlive_a_killed_worker),
      REMOTE(a_sequence_may_have_more_large_items_than_one_message_has_descriptors),
      REMOTE(a_forked_child_writes_to_its_own_tensors),
      REMOTE(a_limit_on_the_size_of_files_is_an_error_and_no_signal),
      REMOTE(every_size_and_offset_is_checked),
      REMOTE(memory_that_a_worker_could_still_change_is_refused),
  };
  return RUN_CASES(tests, argc, argv);
}
