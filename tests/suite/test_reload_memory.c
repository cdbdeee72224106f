/* New versions of a file. Given 1 and -1, `identity_float32` gives both and `positives` the first.
 */
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "suite/suite.h"

static void link_as(const char *target, const char *name) {
  test_path next = scratch_path("next");
  assert_int_equal(symlink(target, next.text), 0);
  assert_int_equal(rename(next.text, scratch_path(name).text), 0);
}

static void deploy(const char *version) { link_as(made(version).text, "served"); }

static tn_model load_served(void) {
  deploy("identity_float32");
  return load_path(scratch_path("served").text);
}

TEST(a_reload_follows_a_folders_link_afresh) {
  char name[64];
  const char *versions[] = {"identity_float32", "positives"};
  for (size_t i = 0; i < COUNT(versions); i++) {
    snprintf(name, sizeof name, "%s-%s", engine->name, versions[i]);
    assert_int_equal(mkdir(scratch_path(name).text, 0700), 0);
    snprintf(name, sizeof name, "%s-%s/model", engine->name, versions[i]);
    link_as(made(versions[i]).text, name);
  }
  snprintf(name, sizeof name, "%s-identity_float32", engine->name);
  link_as(name, "current");
  tn_model model = load_path(scratch_path("current/model").text);
  snprintf(name, sizeof name, "%s-positives", engine->name);
  link_as(name, "current");
  assert_gives(model, FLOATS(1, -1), 1, -1);
  assert_ok(tn_model_reload(model, &last_error));
  assert_gives(model, FLOATS(1, -1), 1);
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_gives(model, FLOATS(1, -1), 1);
  tn_model_dispose(model, 0);
}

TEST(a_bad_version_leaves_the_old_one_serving) {
  tn_model model = load_served();
  write_file(scratch_path("junk").text, "<html>Not found</html>", 22);
  link_as(scratch_path("junk").text, "served");
  assert_int_equal(tn_model_reload(model, &last_error), TN_BAD_MODEL);
  link_as("nowhere", "served");
  assert_fails(tn_model_reload(model, &last_error), TN_NOT_FOUND, "served");
  deploy("identity_int32");
  assert_fails(tn_model_reload(model, &last_error), TN_UNSUPPORTED,
               "is int32 \"x\", and was float32");
  deploy("add");
  assert_fails(tn_model_reload(model, &last_error), TN_UNSUPPORTED,
               "its inputs are \"a\", \"b\". They were \"x\". The old one");
  assert_gives(model, FLOATS(1, -1), 1, -1);
  tn_model_dispose(model, 0);
}

static struct {
  tn_model model;
  tn_value input;
  _Atomic bool finished;
  _Atomic int answers[3]; /* by their length; a failure or a wrong one is the first */
} service;

static void *keep_asking(void *unused) {
  while (!service.finished) {
    tn_io output = {0};
    tn_value_info info = {.size = sizeof info};
    bool right =
        run_model(service.model, &(tn_io){.value = service.input}, 1, &output, 1) == TN_OK &&
        tn_value_get(output.value, &info, NULL) == TN_OK && info.count <= 2 &&
        memcmp(info.data, (float[]){1, -1}, info.bytes) == 0;
    service.answers[right ? info.count : 0]++;
    tn_value_release(output.value);
    usleep(50);
  }
  return unused;
}

static int64_t held_after_reloads(int count) {
  for (int i = 0; i < count && !service.answers[0]; i++) {
    deploy(i % 2 ? "identity_float32" : "positives");
    service.answers[0] += tn_model_reload(service.model, &last_error) != TN_OK;
    for (int seen = service.answers[1 + i % 2];
         service.answers[1 + i % 2] == seen && !service.answers[0];) {
      usleep(50);
    }
  }
  malloc_trim(0);
  return resident_bytes();
}

TEST(no_request_fails_and_memory_is_flat_over_many_reloads) {
  pthread_t threads[8];
  service.model = load_served();
  service.input = FLOATS(1, -1);
  service.finished = false;
  for (size_t i = 0; i < COUNT(threads); i++) {
    assert_int_equal(pthread_create(&threads[i], NULL, keep_asking, NULL), 0);
  }
  int count = load_rounds(200, 1000) / 2 * 2;
  int64_t before = held_after_reloads(2 * (2 + count / 10));
  int files = open_file_count();
  double grown = (double)(held_after_reloads(count) - before) / MIB;
  service.finished = true;
  for (size_t i = 0; i < COUNT(threads); i++) {
    pthread_join(threads[i], NULL);
  }
  print_message("%d reloads: %+.2f MiB\n", count, grown);
  assert_int_equal(service.answers[0], 0);
  assert_at_most(grown, 1 + engine->residue_mib);
  assert_at_most(open_file_count(), files);
  tn_value_release(service.input);
  tn_model_dispose(service.model, 0);
}

int main(int argc, char **argv) {
  const suite_case cases[] = {
      CASE(a_reload_follows_a_folders_link_afresh, 0),
      CASE(a_bad_version_leaves_the_old_one_serving, 0),
      CASE(no_request_fails_and_memory_is_flat_over_many_reloads, 0),
  };
  return run_suite(argc, argv, cases, COUNT(cases));
}
