/* What an engine may read beside a model, and noticing that it has changed. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/error.h"
#include "fake/fake.h"
#include "source/original.h"
#include "source/source.h"

static tn_recipe recipe;
static tn_source source;

static void put(const char *name, const char *text) {
  write_file(scratch_path(name).text, text, strlen(text));
}

static void make_folder(const char *name) {
  assert_int_equal(mkdir(scratch_path(name).text, 0700), 0);
}

static void make_link(const char *name, const char *target) {
  assert_int_equal(symlink(target, scratch_path(name).text), 0);
}

static void open_with(tn_load_options options) {
  tn_bytes model;
  options.size = sizeof options;
  assert_ok(tn__recipe_init(&recipe, &options, E));
  source = (tn_source){.recipe = &recipe};
  assert_ok(tn__source_model(&source, &model, E));
}

static void open_source(const char *name) {
  open_with((tn_load_options){.path = scratch_path(name).text});
}

static void close_source(void) {
  tn__source_close(&source);
  tn__recipe_free(&recipe);
}

/* Each file here holds the one word. */
static tn_status read_beside(const char *name) {
  tn_bytes bytes = {0};
  TN_TRY(tn__source_read(&source, name, &bytes, E));
  assert_int_equal(bytes.bytes, 4);
  assert_memory_equal(bytes.data, "data", 4);
  return TN_OK;
}

TEST(no_name_or_link_leads_out_of_the_models_folder) {
  static const char *const inside[] = {"m/w", "m/..w", "m/w..", "m/a..b", "m/sub/..w"};
  static const char *const outside[] = {"",         "..", "../m2/w", "sub/..",
                                        "sub/../w", "/w", "out",     "up/w"};
  make_folder("m");
  make_folder("m/sub");
  make_folder("m2");
  put("m/saved_model.pb", "model");
  put("m2/w", "data");
  make_link("m/out", "../m2/w");
  make_link("m/up", "../m2");
  make_link("m/in", "w");
  test_path file = scratch_path("m/saved_model.pb");
  test_path folder = scratch_path("m");
  const tn_load_options ways[] = {{.path = file.text},
                                  {.path = folder.text},
                                  {.bytes = {.data = "model", .bytes = 5}, .folder = folder.text}};
  for (size_t way = 0; way < TN_COUNT(ways); way++) {
    open_with(ways[way]);
    for (size_t i = 0; i < TN_COUNT(inside); i++) {
      put(inside[i], "data");
      assert_ok(read_beside(inside[i] + 2));
    }
    assert_ok(read_beside("in"));
    for (size_t i = 0; i < TN_COUNT(outside); i++) {
      assert_fails(read_beside(outside[i]), TN_BAD_MODEL, "outside its folder");
    }
    close_source();
  }
}

TEST(a_download_caches_links_are_followed) {
  make_folder("blobs");
  make_folder("snapshot");
  put("blobs/1", "model");
  put("blobs/2", "data");
  put("elsewhere", "data");
  make_link("snapshot/model", "../blobs/1");
  make_link("snapshot/weights", "../blobs/2");
  make_link("snapshot/other", "../elsewhere");
  open_source("snapshot/model");
  assert_ok(read_beside("weights"));
  assert_fails(read_beside("other"), TN_BAD_MODEL, "outside its folder");
  unlink(scratch_path("snapshot/model").text);
  make_link("snapshot/more", "../blobs/2");
  assert_fails(read_beside("more"), TN_BAD_MODEL, "outside its folder");
  close_source();
}

/* What is taken and what is refused are as in onnxruntime 1.32. */
TEST(links_may_lead_anywhere_in_a_hugging_face_caches_blobs) {
  static const char *const folders[] = {"hub",
                                        "hub/blobs",
                                        "hub/blobs/aa",
                                        "hub/blobs/bb",
                                        "hub/blobs2",
                                        "hub/models--a",
                                        "hub/models--a/blobs",
                                        "hub/models--a/snapshots",
                                        "hub/models--a/snapshots/1",
                                        "hub/models--b",
                                        "hub/models--b/blobs",
                                        "hub/plain",
                                        "hub/plain/snapshots",
                                        "hub/plain/snapshots/1"};
  static const struct {
    const char *repository, *model, *data;
    bool taken;
  } cases[] = {{"models--a", "blobs/aa/model", "blobs/bb/data", true},
               {"models--a", "blobs/aa/model", "models--a/blobs/data", true},
               {"models--a", "models--a/blobs/model", "blobs/bb/data", true},
               {"models--a", "blobs/aa/model", "models--b/blobs/data", false},
               {"models--a", "blobs/aa/model", "blobs2/data", false},
               {"models--a", "blobs/aa/model", "token", false},
               {"models--a", "blobs2/model", "blobs/bb/data", false},
               {"plain", "blobs/aa/model", "blobs/bb/data", false}};
  for (size_t i = 0; i < TN_COUNT(folders); i++) {
    make_folder(folders[i]);
  }
  for (size_t i = 0; i < TN_COUNT(cases); i++) {
    char names[2][128];
    for (int data = 0; data < 2; data++) {
      char target[128];
      snprintf(target, sizeof target, "hub/%s", data ? cases[i].data : cases[i].model);
      put(target, "data");
      snprintf(names[data], sizeof names[data], "hub/%s/snapshots/1/%d", cases[i].repository, data);
      unlink(scratch_path(names[data]).text);
      make_link(names[data], scratch_path(target).text);
    }
    open_source(names[0]);
    assert_int_equal(read_beside("1"), cases[i].taken ? TN_OK : TN_BAD_MODEL);
    assert_fails(read_beside("../../../blobs/bb/data"), TN_BAD_MODEL, "outside its folder");
    close_source();
  }
}

TEST(a_name_too_long_for_a_path_is_not_found) {
  static char name[TN_PATH_MAX + 1];
  memset(name, 'a', TN_PATH_MAX);
  put("model", "model");
  open_source("model");
  assert_fails(read_beside(name), TN_NOT_FOUND, "aaaa");
  close_source();
  assert_fails(load_path(name, "fake", &(tn_model){0}), TN_NOT_FOUND, "aaaa");
}

static tn_status folder_of(const char **folder) {
  tn__source_close(&source);
  return tn__source_folder(&source, (const char *const[]){"assets/*", NULL}, folder, E);
}

static void assert_stands_in(void) {
  const char *folder = NULL;
  char path[TN_PATH_MAX];
  char text[4];
  tn_file file;
  assert_ok(folder_of(&folder));
  assert_string_not_equal(folder, recipe.folder);
  assert_true(tn__path_join(path, folder, "assets/more") && tn__file_kind(path) == TN_FILE_MISSING);
  assert_true(tn__path_join(path, folder, "assets/words") && tn__file_open(path, &file));
  assert_true(tn__file_read(&file, text, sizeof text));
  tn__file_close(&file);
  assert_memory_equal(text, "data", 4);
  tn__path_to_folder(path);
  tn__path_to_folder(path);
  assert_ok(tn__source_settle(&source, E));
  assert_int_equal(tn__file_kind(path), TN_FILE_MISSING);
}

TEST(a_folder_that_the_engine_reads_itself_always_has_the_first_files) {
  const char *folder = NULL;
  int files = open_file_count();
  make_folder("s");
  make_folder("s/assets");
  make_folder("s/assets/nested");
  put("s/saved_model.pb", "model");
  put("s/assets/words", "data");
  open_source("s");
  assert_ok(folder_of(&folder));
  assert_string_equal(folder, recipe.folder);
  assert_non_null(tn__fingerprint_of(&recipe, "assets/words")); /* so spelled on every system */
  recipe.sealed = true;
  put("s/assets/words", "date");
  assert_fails(folder_of(&folder), TN_MODEL_CHANGED, "words");
  put("s/assets/words", "data");
  assert_ok(folder_of(&folder));
  assert_string_equal(folder, recipe.folder);
  assert_false(tn__source_has_moved(&source));
  put("s/assets/more", "data");
  assert_stands_in();
  unlink(scratch_path("s/assets/more").text);
  assert_ok(folder_of(&folder));
  unlink(scratch_path("s/assets/words").text);
  assert_true(tn__source_has_moved(&source));
  assert_stands_in();
  close_source();
  assert_int_equal(open_file_count(), files);
}

TEST(a_write_while_the_engine_reads_is_noticed_and_a_rename_is_harmless) {
  static const char *const changes[] = {NULL, "other", "mod"};
  int files = open_file_count();
  for (size_t i = 0; i < TN_COUNT(changes); i++) {
    const tn_opened *opened = NULL;
    put("lent", "model");
    assert_int_equal(utimes(scratch_path("lent").text, (struct timeval[2]){0}), 0);
    open_source("lent");
    assert_ok(tn__source_open(&source, NULL, &opened, E));
    put(changes[i] ? "lent" : "new", changes[i] ? changes[i] : "other");
    rename(scratch_path("new").text, scratch_path("lent").text);
    assert_int_equal(tn__source_settle(&source, E), changes[i] ? TN_MODEL_CHANGED : TN_OK);
    close_source();
  }
  assert_int_equal(open_file_count(), files);
}

TEST(a_file_larger_than_the_budget_is_not_read) {
  put("large", "more than eight bytes");
  assert_ok(tn_set_budget(8, 0, E));
  assert_fails(load_path(scratch_path("large").text, "fake", &(tn_model){0}), TN_OVER_BUDGET,
               "21 bytes");
  assert_int_equal(fake.created, 0);
}

TEST(a_file_that_has_grown_is_called_changed_without_being_read) {
  tn_bytes bytes;
  put("grown", "model");
  put("weights", "data");
  open_source("grown");
  assert_ok(read_beside("weights"));
  recipe.sealed = true;
  tn__source_close(&source);
  put("grown", "more than eight bytes");
  put("weights", "more than eight bytes");
  put("unknown", "more than eight bytes");
  assert_ok(tn_set_budget(8, 0, E));
  assert_fails(tn__source_model(&source, &bytes, E), TN_MODEL_CHANGED, "grown");
  assert_fails(read_beside("weights"), TN_MODEL_CHANGED, "weights");
  assert_fails(read_beside("unknown"), TN_MODEL_CHANGED, "unknown");
  close_source();
}

TEST(an_empty_file_is_called_empty_even_when_it_is_to_be_mapped) {
  test_path path = scratch_path("empty");
  tn_load_options options = {.size = sizeof options, .path = path.text, .flags = TN_LOAD_MAP};
  put("empty", "");
  assert_fails(tn_model_load(&options, &(tn_model){0}, E), TN_BAD_MODEL, "is empty");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(no_name_or_link_leads_out_of_the_models_folder),
      fake_test(a_download_caches_links_are_followed),
      fake_test(links_may_lead_anywhere_in_a_hugging_face_caches_blobs),
      fake_test(a_name_too_long_for_a_path_is_not_found),
      fake_test(a_folder_that_the_engine_reads_itself_always_has_the_first_files),
      fake_test(a_write_while_the_engine_reads_is_noticed_and_a_rename_is_harmless),
      fake_test(a_file_larger_than_the_budget_is_not_read),
      fake_test(a_file_that_has_grown_is_called_changed_without_being_read),
      fake_test(an_empty_file_is_called_empty_even_when_it_is_to_be_mapped),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
