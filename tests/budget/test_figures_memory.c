/* The figures are the model's own, whatever else the process does. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/support.h"
#include "support/workload.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

static const char *const on_each_engine[] = {"OCR classifier", "Face", "Hand lite on LiteRT",
                                             "Tiny on TensorFlow"};

static tn_memory memory_of(tn_model model) {
  tn_memory memory = {.size = sizeof memory};
  assert_ok(model.id ? tn_model_memory(model, &memory, &last_error)
                     : tn_process_memory(&memory, &last_error));
  return memory;
}

static void prepare(session *one, const char *title) {
  static workload on_litert;
  on_litert = *workload_named("Hand lite");
  on_litert.engine = "litert";
  session_prepare(one, strstr(title, "LiteRT") ? &on_litert : workload_named(title));
}

static uint64_t bytes_after_a_run(const char *title) {
  session one;
  prepare(&one, title);
  session_load(&one, 1, 0);
  session_run(&one);
  uint64_t bytes = memory_of(one.model).total.now;
  session_end(&one);
  return bytes;
}

static void *find_in(void *library, const char *symbol) { return dlsym(library, symbol); }

static int report_on_a_linked_engine(void) {
  void *library = dlopen(getenv("TENURE_TFLITE"), RTLD_NOW);
  must(tn_engine_register("tflite", find_in, library, &last_error), &last_error);
  session one;
  session_prepare(&one, workload_named("Hand lite"));
  cycle(tiny_beside(one.work), 1);
  int64_t before = resident_bytes();
  session_load(&one, 1, 0);
  session_run(&one);
  double measured = (double)(resident_bytes() - before);
  double reported = (double)memory_of(one.model).total.now;
  print_message("reported %.1f MiB, measured %.1f\n", reported / MIB, measured / MIB);
  return reported > 0.85 * measured && reported < 1.15 * measured ? 0 : 1;
}

/* The first case, since symbols can be registered only before an engine's first use. Its child has
 * an engine whose allocations tenure cannot see, as on a phone. */
TEST(a_linked_engine_is_taken_at_its_word) {
  if (fork() == 0) {
    _exit(report_on_a_linked_engine());
  }
  int status = -1;
  assert_true(wait(&status) > 0);
  assert_int_equal(status, 0);
}

static _Atomic bool ending;

/* In C++'s way too, whose library an engine shares with its host. */
static void *take_and_free(void *unused) {
  enum { BLOCKS = 300 };
  void *runtime = dlopen("libstdc++.so.6", RTLD_NOW);
  void *(*take)(size_t) = dlsym(runtime, "_Znwm");
  void (*give)(void *) = dlsym(runtime, "_ZdlPv");
  while (!ending) {
    void *blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) {
      blocks[i] = memset(take(1 << 20), 1, ending ? 1 : 1 << 20);
      sleep_ms(i % 4 == 0);
    }
    for (int i = 0; i < BLOCKS; i++) {
      give(blocks[i]);
    }
  }
  return unused;
}

TEST(another_threads_memory_is_in_no_figure_and_refuses_nothing) {
  uint64_t alone[4];
  for (int i = 0; i < 4; i++) {
    bytes_after_a_run(on_each_engine[i]); /* for the engine's tables */
    alone[i] = bytes_after_a_run(on_each_engine[i]);
  }
  pthread_t thread;
  assert_ok(tn_set_budget(32 << 20, 0, &last_error));
  assert_int_equal(pthread_create(&thread, NULL, take_and_free, NULL), 0);
  for (int i = 0; i < 12; i++) {
    double beside = (double)bytes_after_a_run(on_each_engine[i % 4]);
    assert_in_range(beside, 0.9 * (double)alone[i % 4], 1.1 * (double)alone[i % 4]);
  }
  ending = true;
  pthread_join(thread, NULL);
  assert_ok(tn_set_budget(0, 0, &last_error));
  assert_int_equal(memory_of((tn_model){0}).total.now, 0);
}

TEST(trims_and_runs_leave_a_figure_where_it_was) {
  for (int i = 0; i < 4; i++) {
    session one;
    prepare(&one, on_each_engine[i]);
    session_load(&one, 2, 0);
    double first = 0;
    for (int round = 0; round < 8; round++) {
      assert_ok(tn_model_trim(one.model, &last_error));
      session_run(&one);
      first = round == 1 ? (double)memory_of(one.model).total.now : first;
    }
    assert_in_range(memory_of(one.model).total.now, 0.95 * first, 1.05 * first);
    session_end(&one);
  }
}

TEST(outputs_that_the_engine_made_are_not_the_models_scratch) {
  workload work = {"", "tensorflow", "made/batch.savedmodel", TN_FLOAT32, 2, {1 << 18, 3}, {"x"}};
  session one;
  tn_io kept[16] = {0};
  session_prepare(&one, &work);
  session_load(&one, 1, 0);
  for (int i = 0; i < 16; i++) {
    assert_ok(run_model(one.model, one.inputs, 1, &kept[i], 1));
  }
  assert_int_equal(look_at(kept[0].value).owner, TN_OWNER_ENGINE);
  assert_at_most(memory_of(one.model).scratch.now, look_at(kept[0].value).bytes);
  release_all(kept, 16);
  session_end(&one);
}

TEST(a_file_that_many_have_mapped_is_shared_once_and_is_outside_the_budget) {
  test_path path = dev_path("models/face_detection_full_range.tflite");
  struct stat file;
  tn_model models[3];
  assert_int_equal(stat(path.text, &file), 0);
  for (int i = 0; i < 3; i++) {
    tn_load_options options = {.size = sizeof options,
                               .path = path.text,
                               .flags = TN_LOAD_MAP | (i == 2 ? TN_LOAD_ISOLATE : 0),
                               .cache = TN_CACHE_OFF};
    assert_ok(tn_model_load(&options, &models[i], &last_error));
    assert_int_equal(memory_of(models[i]).shared.now, file.st_size);
  }
  for (int i = 0; i < 3; i++) {
    assert_int_equal(memory_of((tn_model){0}).shared.now, file.st_size);
    assert_ok(tn_model_suspend(models[i], 0, &last_error));
    assert_int_equal(memory_of(models[i]).shared.now, 0);
    tn_model_dispose(models[i], 0);
  }
  assert_int_equal(memory_of((tn_model){0}).shared.now, 0);
}

TEST(the_resident_peak_has_what_came_and_went_unobserved) {
  enum { BYTES = 100 << 20 };
  reset_peak();
  int64_t before = resident_bytes();
  char *volatile block = malloc(BYTES);
  assert_non_null(block);
  memset(block, 1, BYTES);
  free(block);
  tn_figure resident = memory_of((tn_model){0}).resident;
  assert_at_most(resident.now, before + (4 << 20));
  assert_at_most(before + BYTES - (4 << 20), resident.peak);
}

/* As when a model that was loaded plainly moves to its entry in the cache. */
TEST(the_resident_peak_does_not_fall_by_files_that_are_mapped_later) {
  enum { BYTES = 150 << 20, FILE_BYTES = 20 << 20 };
  int64_t before = resident_bytes();
  char *volatile block = malloc(BYTES);
  assert_non_null(block);
  memset(block, 1, BYTES);
  cycle(workload_named("Face"), 1);
  free(block);
  int file = open(workload_path(workload_named("Pose")), O_RDONLY);
  void *pages = mmap(NULL, FILE_BYTES, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
  assert_true(pages != MAP_FAILED);
  assert_at_most(before + BYTES, memory_of((tn_model){0}).resident.peak);
  munmap(pages, FILE_BYTES);
  close(file);
}

/* This program's own, so tenure's calls come here. */
static test_path status_in_gvisor;

int open_swapping(const char *path, int flags, ...) __asm__("open");

int open_swapping(const char *path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  int mode = va_arg(arguments, int);
  va_end(arguments);
  bool swapped = status_in_gvisor.text[0] && strcmp(path, "/proc/self/status") == 0;
  return openat(AT_FDCWD, swapped ? status_in_gvisor.text : path, flags, mode);
}

TEST(the_budget_holds_where_the_system_gives_no_private_size) {
  static const char status[] = "Name:\tapp\nVmSize:\t900000 kB\nVmRSS:\t70000 kB\nThreads:\t1\n";
  test_path path = scratch_path("status");
  write_file(path.text, status, strlen(status));
  session sessions[8];
  for (int i = 0; i < 8; i++) {
    session_prepare(&sessions[i], workload_named("Face"));
  }
  uint64_t budget = 3 * bytes_after_a_run("Face");
  assert_ok(tn_set_budget(budget + memory_of((tn_model){0}).tensors.now, 0, &last_error));
  int64_t before = resident_bytes();
  for (int i = 0; i < 8; i++) {
    status_in_gvisor = path;
    session_load(&sessions[i], 1, 0);
    session_run(&sessions[i]);
    uint64_t resident = memory_of((tn_model){0}).resident.now;
    status_in_gvisor.text[0] = '\0';
    assert_int_equal(resident, 70000 * 1024);
    assert_at_most(resident_bytes() - before, 1.1 * (double)budget);
  }
  assert_ok(tn_set_budget(0, 0, &last_error));
  for (int i = 0; i < 8; i++) {
    session_end(&sessions[i]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_linked_engine_is_taken_at_its_word),
      cmocka_unit_test(the_resident_peak_has_what_came_and_went_unobserved),
      cmocka_unit_test(the_resident_peak_does_not_fall_by_files_that_are_mapped_later),
      cmocka_unit_test(another_threads_memory_is_in_no_figure_and_refuses_nothing),
      cmocka_unit_test(trims_and_runs_leave_a_figure_where_it_was),
      cmocka_unit_test(outputs_that_the_engine_made_are_not_the_models_scratch),
      cmocka_unit_test(a_file_that_many_have_mapped_is_shared_once_and_is_outside_the_budget),
      cmocka_unit_test(the_budget_holds_where_the_system_gives_no_private_size),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
