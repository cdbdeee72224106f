#ifndef TEST_TENSORFLOW_SETTINGS_H
#define TEST_TENSORFLOW_SETTINGS_H

#include "suite/suite.h"

/* Expands to a list and its length. */
#define SETTINGS(...) \
  ((const tn_setting[]){__VA_ARGS__}), COUNT(((const tn_setting[]){__VA_ARGS__}))

tn_status try_load_set(const char *name, const tn_setting *settings, size_t count, tn_model *model);
tn_model load_set(const char *name, const tn_setting *settings, size_t count);
int run_on_tensorflow(int argc, char **argv, const suite_case *cases, size_t count);

#endif
