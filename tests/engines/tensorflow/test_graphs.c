/* Tags, feeds, fetches, targets, tables, assets and custom operators. */
#include <stdio.h>
#include <unistd.h>

#include "settings.h"

/* "inputs -> outputs", and whether it is stateful. */
static void assert_described(tn_model model, const char *wanted, bool stateful) {
  tn_info *info = info_of(model);
  const tn_signature *signature = info->default_signature;
  char *text = NULL;
  size_t length = 0;
  FILE *stream = open_memstream(&text, &length);
  for (size_t i = 0; i < signature->input_count; i++) {
    fprintf(stream, "%s ", signature->inputs[i]->name);
  }
  fputs("->", stream);
  for (size_t i = 0; i < signature->output_count; i++) {
    fprintf(stream, " %s", signature->outputs[i]->name);
  }
  fclose(stream);
  assert_string_equal(text, wanted);
  assert_int_equal(info->stateful, stateful);
  free(text);
  tn_free(info);
}

static void assert_refused(const char *name, const char *key, const char *value,
                           const char *words) {
  tn_model model;
  assert_fails(try_load_set(name, SETTINGS({key, value}), &model), TN_INVALID_ARGUMENT, words);
}

TEST(the_manuals_example) {
  assert_int_equal(chdir(dev_path("made").text), 0);
#include "tensorflow.inc"
  assert_int_equal(status, TN_OK);
  assert_described(model, "x:0 -> hidden:0 y:0", false);
}

TEST(tags_choose_the_graph) {
  assert_gives(load("tagged"), FLOATS(1), 2);
  assert_gives(load_set("tagged", SETTINGS({"tensorflow.tags", "gpu, train"})), FLOATS(1), 3);
  assert_gives(
      load_set("tagged", SETTINGS({"tensorflow.tags", "train"}, {"tensorflow.tags", "gpu"})),
      FLOATS(1), 3);
  assert_refused("tagged", "tensorflow.tags", "train", "one of: \"serve\" \"train,gpu\"");
}

TEST(a_keras_3_model_in_a_module_has_its_variables) {
  tn_model model = load("keras3_wrapped");
  assert_described(model, "x -> y", false);
  for (int round = 0; round < 2; round++) {
    tn_value y = run_one(model, make_tensor(TN_FLOAT32, SHAPE(2, 2), (float[]){1, 1, 1, 0}));
    assert_floats(y, 2, 8);
    tn_value_release(y);
    assert_ok(tn_model_suspend(model, 0, &last_error));
  }
}

TEST(a_frozen_graphs_ends_are_found) {
  tn_model model = load("frozen.pb");
  assert_described(model, "x:0 -> y:0", false);
  tn_info *info = info_of(model);
  assert_string_equal(info->default_signature->key, "");
  assert_int_equal(info->default_signature->outputs[0]->rank, 2);
  assert_int_equal(info->default_signature->outputs[0]->shape[1], 3);
  tn_free(info);
  assert_described(load("unset.pb"), "x:0 -> y:0", false);
}

TEST(feeds_and_fetches_are_the_callers_to_name) {
  tn_model model = load_set("frozen.pb", SETTINGS({"tensorflow.fetch", "y,hidden:0,x"}));
  assert_described(model, "x:0 -> y hidden:0 x", false);
  tn_io x = {.value = ramp(SHAPE(1, 3))};
  tn_io outputs[] = {{.name = "y:0"}, {0}, {0}};
  assert_ok(run_model(model, &x, 1, outputs, 3));
  assert_floats(outputs[0].value, 1, 3, 5);
  assert_floats(outputs[1].value, 0, 2, 4);
  assert_floats(outputs[2].value, 0, 1, 2);
  release_all(outputs, 3);
  assert_gives(load_set("frozen.pb", SETTINGS({"tensorflow.feed", "hidden"})), x.value, 1, 2, 3);
  assert_described(load_set("tagged", SETTINGS({"tensorflow.fetch", "v"})), "-> v", false);
}

TEST(a_name_that_the_graph_lacks_is_refused) {
  assert_refused("frozen.pb", "tensorflow.fetch", "nope:0", "\"nope:0\", which tensorflow.fetch");
  assert_refused("frozen.pb", "tensorflow.feed", "nope", "tensorflow.feed");
  assert_refused("frozen.pb", "tensorflow.target", "nope", "tensorflow.target");
  assert_refused("frozen.pb", "tensorflow.init", "nope", "tensorflow.init");
  assert_refused("frozen.pb", "tensorflow.fetch", "y:1", "has 1 output");
  assert_refused("frozen.pb", "tensorflow.fetch", "y:-1", "not a tensor");
  assert_refused("frozen.pb", "tensorflow.fetch", "y:z", "not a tensor");
  assert_refused("frozen.pb", "tensorflow.fetch", "y,y:0", "twice");
  assert_refused("unset.pb", "tensorflow.fetch", "v/Assign", "tensorflow.target");
  assert_refused("frozen.pb", "tensorflow.inter_threads", "-1", "inter_threads");
}

static void assert_with_targets(tn_model model, const char *targets, float wanted) {
  tn_run run = {.settings = &(tn_setting){"tensorflow.target", targets}, .setting_count = 1};
  tn_value y;
  assert_ok(try_one(model, &run, FLOATS(0), &y));
  assert_floats(y, wanted);
  tn_value_release(y);
}

TEST(a_target_runs_with_each_run_and_makes_the_model_stateful) {
  assert_described(load("tagged"), "x -> y", false);
  tn_model model = load_set("tagged", SETTINGS({"tensorflow.target", "bump"}));
  assert_described(model, "x -> y", true);
  assert_with_targets(model, "", 1);
  tn_io x = {.value = FLOATS(0)};
  assert_ok(run_model(model, &x, 1, NULL, 0));
  assert_with_targets(model, "", 11);
  tn_run run = {.settings = &(tn_setting){"tensorflow.target", "bump,bump"}, .setting_count = 1};
  assert_ok(try_one(model, &run, x.value, NULL));
  assert_with_targets(model, "", 21);
  run.settings = &(tn_setting){"tensorflow.target", "v/Assign"};
  assert_fails(try_one(model, &run, FLOATS(0), NULL), TN_INVALID_ARGUMENT, "v/Assign");
  assert_ok(tn_model_reset(model, &last_error));
  assert_with_targets(model, "", 1);
}

TEST(a_staging_area_is_state_and_keeps_its_own_copy) {
#define ONE_FLOAT_IN_AREA_S "\52\17\n\6dtypes\22\5\n\3\62\1\1\52\22\n\13shared_name\22\3\22\1s"
  static const char graph[] =
      "\n\35\n\1x\22\13Placeholder\52\13\n\5dtype\22\2\60\1"
      "\n\64\n\3put\22\5Stage\32\1x" ONE_FLOAT_IN_AREA_S
      "\n\61\n\1y\22\7Unstage" ONE_FLOAT_IN_AREA_S;
  test_path path = scratch_path("staging.pb");
  write_file(path.text, graph, sizeof graph - 1);
  tn_load_options options = options_for(path.text);
  options.settings = (tn_setting[]){{"tensorflow.fetch", "y"}, {"tensorflow.target", "put"}};
  options.setting_count = 2;
  tn_model model;
  assert_ok(tn_model_load(&options, &model, &last_error));
  tn_io x = {.value = FLOATS(7)};
  assert_ok(run_model(model, &x, 1, NULL, 0));
  *(float *)look_at(x.value).data = 8;
  assert_with_targets(model, "", 7);
  assert_described(model, "x:0 -> y", true);
  tn_value_release(x.value);
}

TEST(init_runs_at_each_load) {
  assert_fails(try_one(load("unset.pb"), NULL, FLOATS(1), NULL), TN_ENGINE_FAILED, "variable");
  tn_model model = load_set("unset.pb", SETTINGS({"tensorflow.init", "v/Assign"}));
  assert_gives(model, FLOATS(1), 4);
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_gives(model, FLOATS(2), 5);
}

static void assert_looks_up(tn_model model) {
  const tn_string words[] = {{"cherry", 6}, {"pear", 4}, {"apple", 5}};
  tn_value ids = run_one(model, make_tensor(TN_STRING, SHAPE(3), words));
  assert_memory_equal(look_at(ids).data, ((int64_t[]){2, -1, 0}), 3 * sizeof(int64_t));
  tn_value_release(ids);
}

TEST(only_what_a_run_can_write_is_state) {
  assert_described(load("lookup"), "words -> ids", false);
  assert_described(load("weights"), "x -> w y", false);
  assert_described(load("slow"), "steps -> y", false);
  tn_model model = load("memo");
  assert_described(model, "key value -> previous", true);
  for (int64_t i = 0; i < 3; i++) {
    tn_io inputs[] = {{.value = make_tensor(TN_INT64, SHAPE(1), &(int64_t){7})},
                      {.value = make_tensor(TN_INT64, SHAPE(1), &i)}};
    tn_io previous = {0};
    assert_ok(run_model(model, inputs, 2, &previous, 1));
    assert_int_equal(*(int64_t *)look_at(previous.value).data, i - 1);
    release_all(inputs, 2);
    release_all(&previous, 1);
  }
}

TEST(every_file_of_a_saved_model_is_fingerprinted) {
  const char *const files[] = {"assets/words.txt", "variables/variables.index",
                               "variables/variables.data-00000-of-00001"};
  test_path folder = copy_to_scratch(made("lookup").text, "[words]");
  tn_model model = load_path(folder.text);
  for (size_t i = 0; i < COUNT(files); i++) {
    char path[2048];
    snprintf(path, sizeof path, "%s/%s", folder.text, files[i]);
    size_t bytes = 0;
    char *content = read_file(path, &bytes);
    content[0] ^= 1;
    write_file(path, content, bytes);
    assert_looks_up(model);
    assert_ok(tn_model_suspend(model, 0, &last_error));
    assert_fails(tn_model_resume(model, 0, &last_error), TN_MODEL_CHANGED, files[i]);
    assert_int_equal(unlink(path), 0);
    assert_int_not_equal(tn_model_resume(model, 0, &last_error), TN_OK);
    content[0] ^= 1;
    write_file(path, content, bytes);
    free(content);
    assert_looks_up(model);
  }
}

TEST(a_saved_model_needs_its_folder_and_its_variables) {
  test_path file = main_file_of(made("weights").text);
  assert_gives(load_path(file.text), FLOATS(0, 0, 0, 0), 1, 2, 3, 4);
  tn_model model;
  test_path renamed = copy_to_scratch(file.text, "renamed.pb");
  tn_load_options options = options_for(renamed.text);
  assert_fails(tn_model_load(&options, &model, &last_error), TN_INVALID_ARGUMENT, "folder");
  options.path = NULL;
  void *bytes = read_file(file.text, &options.bytes.bytes);
  options.bytes.data = bytes;
  assert_fails(tn_model_load(&options, &model, &last_error), TN_INVALID_ARGUMENT, "folder");
  free(bytes);

  test_path folder = copy_to_scratch(made("weights").text, "damaged");
  char path[2048];
  options = options_for(folder.text);
  snprintf(path, sizeof path, "%s/variables/variables.data-00000-of-00001", folder.text);
  assert_int_equal(truncate(path, 4), 0);
  assert_fails(tn_model_load(&options, &model, &last_error), TN_BAD_MODEL, "");
  snprintf(path, sizeof path, "%s/variables/variables.index", folder.text);
  assert_int_equal(unlink(path), 0);
  assert_fails(tn_model_load(&options, &model, &last_error), TN_NOT_FOUND, "variables.index");
}

TEST(metadata_has_the_formats_fields_and_none_of_tensorflows_records) {
  const char *const names[] = {"metadata", "tagged"};
  const char *const wanted[] = {"author labels producer version ", "producer "};
  for (size_t i = 0; i < COUNT(names); i++) {
    tn_info *info = info_of(load(names[i]));
    char keys[256] = "";
    for (size_t j = 0; j < info->metadata_count; j++) {
      const tn_metadata *entry = info->metadata[j];
      snprintf(keys + strlen(keys), sizeof keys - strlen(keys), "%s ", entry->key);
      if (!entry->custom) {
        assert_contains(entry->value.data, entry->key[0] == 'p' ? "TensorFlow 2." : "7");
      }
    }
    assert_string_equal(keys, wanted[i]);
    tn_free(info);
  }
}

TEST(each_model_has_its_own_threads) {
  tn_model_dispose(load("batch"), 0);
  sleep_ms(100);
  int before = thread_count();
  test_path path = made("batch");
  tn_load_options options = options_for(path.text);
  options.threads = 5;
  options.settings =
      (tn_setting[]){{"tensorflow.inter_threads", "3"}, {"tensorflow.optimize", "false"}};
  options.setting_count = 2;
  tn_model model = load_with(&options);
  assert_ok(try_batch(model, 1));
  assert_true(thread_count() >= before + 5 + 3);
  tn_model_dispose(model, 0);
  for (int i = 0; i < 2000 && thread_count() > before; i++) {
    sleep_ms(5);
  }
  assert_at_most(thread_count(), before);
}

TEST(a_library_supplies_a_missing_operator) {
  tn_model model;
  assert_fails(try_load_set("missing_op", NULL, 0, &model), TN_UNSUPPORTED,
               "tensorflow.op_library");
  assert_fails(
      try_load_set("missing_op", SETTINGS({"tensorflow.op_library", PLUGIN ".absent"}), &model),
      TN_NOT_FOUND, ".absent");
  copy_to_scratch(PLUGIN, "plugin.so");
  assert_int_equal(chdir(scratch_path("").text), 0);
  model = load_set("missing_op", SETTINGS({"tensorflow.op_library", "./tensorflow plugin.so"}));
  assert_gives(model, FLOATS(1, 2), 1, 2);
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_int_equal(chdir("/"), 0);
  assert_gives(model, FLOATS(1, 2), 1, 2);
}

int main(int argc, char **argv) {
  const suite_case cases[] = {
      CASE(the_manuals_example, 0),
      CASE(tags_choose_the_graph, 0),
      CASE(a_keras_3_model_in_a_module_has_its_variables, 0),
      CASE(a_frozen_graphs_ends_are_found, 0),
      CASE(feeds_and_fetches_are_the_callers_to_name, 0),
      CASE(a_name_that_the_graph_lacks_is_refused, 0),
      CASE(a_target_runs_with_each_run_and_makes_the_model_stateful, 0),
      CASE(a_staging_area_is_state_and_keeps_its_own_copy, 0),
      CASE(init_runs_at_each_load, 0),
      CASE(only_what_a_run_can_write_is_state, 0),
      CASE(every_file_of_a_saved_model_is_fingerprinted, 0),
      CASE(a_saved_model_needs_its_folder_and_its_variables, 0),
      CASE(metadata_has_the_formats_fields_and_none_of_tensorflows_records, 0),
      CASE(each_model_has_its_own_threads, 0),
      CASE(a_library_supplies_a_missing_operator, 0),
  };
  return run_on_tensorflow(argc, argv, cases, COUNT(cases));
}
