#include "settings.h"

tn_status try_load_set(const char *name, const tn_setting *settings, size_t count,
                       tn_model *model) {
  test_path path = made(name);
  tn_load_options options = options_for(path.text);
  options.settings = settings;
  options.setting_count = count;
  return tn_model_load(&options, model, &last_error);
}

tn_model load_set(const char *name, const tn_setting *settings, size_t count) {
  tn_model model;
  assert_ok(try_load_set(name, settings, count, &model));
  return model;
}

int run_on_tensorflow(int argc, char **argv, const suite_case *cases, size_t count) {
  char *arguments[] = {argv[0], "tensorflow", argc > 1 ? argv[1] : "*"};
  return run_suite(3, arguments, cases, count);
}
