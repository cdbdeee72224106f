/* What the tests of the two .tflite engines share. */
#ifndef TEST_LITE_H
#define TEST_LITE_H

#include "engines/tflite/plugin/journal.h"
#include "support/support.h"

/* Registers a test once for each engine, whose name is then its state. */
#define ON_BOTH(test)                                 \
  {#test " on tflite", test, NULL, NULL, "tflite"}, { \
#test " on litert", test, NULL, NULL, "litert"    \
  }

/* Expands to a count and the numbers. */
#define FLOATS(...) (sizeof((float[]){__VA_ARGS__}) / sizeof(float)), ((float[]){__VA_ARGS__})

#define PLUGIN BUILD_DIR "/tests/libtflite_plugin.so"

/* A model from models.py here, else from tests/models, else a real one. */
test_path lite_path(const char *name);
/* The classic engine's library, which has a LiteRT of its own too. */
test_path classic_library(void);
/* With one thread, unless the options say otherwise. */
tn_status try_load(const char *engine, const char *name, tn_load_options options, tn_model *model);
tn_model load_on(const char *engine, const char *name);
/* With its entry in a cache of this program's own. The model is loaded from that. */
tn_model load_prepared(const char *engine, const char *name);

/* Runs a model of one float input, and gives its first output. NULL `x` means zeros. */
tn_status try_floats(tn_model model, uint32_t rank, const int64_t *shape, const float *x,
                     tn_value *y);
void assert_floats(tn_value value, size_t count, const float *expected);
/* The same, checking the answer. */
void assert_gives(tn_model model, uint32_t rank, const int64_t *shape, const float *x, size_t count,
                  const float *expected);
/* The delegates in use, joined by spaces. */
void assert_delegates(tn_model model, const char *expected);
bool is_stateful(tn_model model);

void *plugin_symbol(const char *name);
plugin_journal *fresh_journal(void);

#endif
