/* Weights that are mapped: a prepared model's, and external data. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helpers.h"
#include "support/workload.h"

enum { ROWS = 8192, WIDTH = 1024, TABLE_BYTES = ROWS * WIDTH * sizeof(float) };

/* ---- Prepared -------------------------------------------------------------------------------- */

static workload one_sentence;

static void load_minilm(session *used, uint32_t threads) {
  test_path cache = scratch_path("cache");
  session_prepare(used, &one_sentence);
  used->run.output_count = 1;
  tn_load_options options = {
      .path = workload_path(&one_sentence), .threads = threads, .cache_folder = cache.text};
  assert_ok(try_load(options, &used->model));
}

static uint64_t digest;

static int prepare_minilm(void **state) {
  (void)state;
  session used;
  tn_set_idle_trim(0); /* which has a thread */
  tn_set_fork_wait(60000);
  one_sentence = *workload_named("MiniLM");
  one_sentence.shape[0] = 1;
  load_minilm(&used, 2);
  digest = session_run(&used);
  assert_ok(tn_model_prepare(used.model, &last_error));
  session_end(&used);
  return 0;
}

static void ten_instances_hold_next_to_nothing(void **state) {
  (void)state;
  static session ten[10];
  int64_t before = resident_bytes();
  for (int i = 0; i < 10; i++) {
    load_minilm(&ten[i], 1);
    assert_int_equal(session_run(&ten[i]), digest);
    assert_ok(tn_model_trim(ten[i].model, &last_error));
    assert_at_most(resident_bytes() - before, (3 + 2 * i) * MIB);
  }
  assert_true(mapped_bytes("/files/weights") > 400 * MIB);
  for (int i = 0; i < 10; i++) {
    session_end(&ten[i]);
  }
  assert_int_equal(mapped_bytes("/files/weights"), 0);
}

static void a_child_gets_its_threads_back(void **state) {
  (void)state;
  static session used;
  load_minilm(&used, 4);
  session_run(&used);
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    bool right = true;
    for (int steady = 0; steady < 20; sleep_ms(10)) { /* the making has threads too */
      right &= session_run(&used) == digest;
      steady = thread_count() == 4 ? steady + 1 : 0;
    }
    _exit(!right);
  }
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
  session_end(&used);
}

static void clearing_the_cache_does_no_harm(void **state) {
  (void)state;
  session used;
  load_minilm(&used, 1);
  assert_ok(tn_cache_clear(scratch_path("cache").text, &last_error));
  assert_int_equal(session_run(&used), digest);
  assert_true(mapped_bytes("/weights (deleted)") > 40 * MIB);
  assert_ok(tn_model_suspend(used.model, 0, &last_error));
  assert_int_equal(session_run(&used), digest);
  assert_ok(tn_model_prepare(used.model, &last_error)); /* or a worker would outlive the test */
  session_end(&used);
}

/* ---- External -------------------------------------------------------------------------------- */

static void write_table(const char *name, float first) {
  static float row[WIDTH];
  FILE *file = fopen(scratch_path(name).text, "w");
  for (int i = 0; i < ROWS; i++) {
    row[0] = first + (float)i;
    assert_int_equal(fwrite(row, sizeof row, 1, file), 1);
  }
  fclose(file);
}

static void copy_in(const char *name) {
  char from[1024];
  size_t bytes;
  snprintf(from, sizeof from, ONNX_MODELS "/%s", name);
  void *data = read_file(from, &bytes);
  write_file(scratch_path(name).text, data, bytes);
  free(data);
}

static tn_model load_from_scratch(const char *name) {
  tn_model model;
  test_path path = scratch_path(name);
  copy_in(name);
  assert_ok(try_load((tn_load_options){.path = path.text, .cache = TN_CACHE_OFF}, &model));
  return model;
}

static void check_row(tn_model model, int64_t row) {
  tn_value y = run_one(model, int64_of(row));
  assert_true(*(float *)look_at(y).data == (float)row);
  tn_value_release(y);
}

static void external_data_is_never_copied(void **state) {
  (void)state;
  write_table("table.bin", 0);
  tn_model_dispose(load_from_scratch("table.onnx"), 0);
  reset_peak();
  int64_t before = resident_bytes();
  tn_model model = load_from_scratch("table.onnx");
  check_row(model, 5000);
  assert_at_most(peak_resident_bytes() - before, TABLE_BYTES / 8.0);
  assert_at_most(mapped_bytes("table.bin"), TABLE_BYTES / 4.0);
  assert_true(memory_of(model).shared.now >= TABLE_BYTES);
  tn_model_dispose(model, 0);
  assert_int_equal(mapped_bytes("table.bin"), 0);
}

static void it_outlives_a_new_file_under_its_name(void **state) {
  (void)state;
  write_table("table.bin", 0);
  write_table("new.bin", 1);
  tn_model model = load_from_scratch("table.onnx");
  assert_int_equal(rename(scratch_path("new.bin").text, scratch_path("table.bin").text), 0);
  check_row(model, 7);
  assert_ok(tn_model_suspend(model, 0, &last_error));
  check_row(model, 8000);
  tn_model_dispose(model, 0);
}

static void a_file_that_is_cut_or_overwritten_is_an_error(void **state) {
  (void)state;
  for (int cut = 0; cut < 2; cut++) {
    write_table("table.bin", 0);
    tn_model model = load_from_scratch("table.onnx");
    check_row(model, 7);
    cut ? write_file(scratch_path("table.bin").text, "", 0) : write_table("table.bin", 1);
    tn_value y;
    assert_fails(try_run(model, int64_of(8000), &y), TN_MODEL_CHANGED, "table.bin");
    tn_model_dispose(model, 0);
  }
}

static void tensors_of_every_kind_are_mapped_from_several_folders(void **state) {
  (void)state;
  mkdir(scratch_path("more").text, 0700);
  copy_in("one.bin");
  copy_in("more/ten.bin");
  copy_in("branch.bin");
  assert_int_equal(rename(scratch_path("branch.bin").text, scratch_path("more/real.bin").text), 0);
  assert_int_equal(symlink("more/real.bin", scratch_path("branch.bin").text), 0);
  assert_int_equal(truncate(scratch_path("one.bin").text, 8 << 20), 0);
  tn_model model = load_from_scratch("everywhere.onnx");
  tn_io in[] = {{.value = make_tensor(TN_FLOAT32, SHAPE(2048), NULL)},
                {.value = make_tensor(TN_BOOL, 0, NULL, (bool[]){true})}};
  tn_io out = {0};
  assert_ok(run_model(model, in, 2, &out, 1));
  assert_true(((float *)look_at(out.value).data)[2047] == 1111);
  assert_true(mapped_bytes("ten.bin") > 0 && mapped_bytes("real.bin") > 0);
  release_all(in, 2);
  release_all(&out, 1);
  tn_model_dispose(model, 0);
}

int main(void) {
  const struct CMUnitTest prepared[] = {
      cmocka_unit_test(ten_instances_hold_next_to_nothing),
      cmocka_unit_test(a_child_gets_its_threads_back),
      cmocka_unit_test(clearing_the_cache_does_no_harm),
  };
  const struct CMUnitTest external[] = {
      cmocka_unit_test(external_data_is_never_copied),
      cmocka_unit_test(it_outlives_a_new_file_under_its_name),
      cmocka_unit_test(a_file_that_is_cut_or_overwritten_is_an_error),
      cmocka_unit_test(tensors_of_every_kind_are_mapped_from_several_folders),
  };
  /* An older engine does neither, which test_loading.c and prepared.py cover. */
  return engine_at_least(24) ? cmocka_run_group_tests(prepared, prepare_minilm, NULL) +
                                   cmocka_run_group_tests(external, NULL, NULL)
                             : 0;
}
