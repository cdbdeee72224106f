#ifndef TEST_ONNX_HELPERS_H
#define TEST_ONNX_HELPERS_H

#include "support/support.h"

/* Expands to settings and their count. */
#define SETTINGS(...) \
  (tn_setting[]){__VA_ARGS__}, sizeof((tn_setting[]){__VA_ARGS__}) / sizeof(tn_setting)

/* NAME.onnx from models.py, or else from the catalogue in tests/models. */
test_path onnx_path(const char *name);
/* With the ONNX engine, and one thread unless the options say otherwise. */
tn_status try_load(tn_load_options options, tn_model *model);
tn_status try_load_with(const char *name, const tn_setting *settings, size_t count,
                        tn_model *model);
tn_model load_with(const char *name, const tn_setting *settings, size_t count);
tn_model load(const char *name);

/* Feeds and releases `input`, and gives the first output. */
tn_status try_run(tn_model model, tn_value input, tn_value *output);
/* Checks and releases a tensor. */
void check_bytes(tn_value value, tn_dtype dtype, const void *data, size_t bytes);
#define FLOATS(...) make_tensor(TN_FLOAT32, SHAPE(FLOAT_COUNT(__VA_ARGS__)), (float[]){__VA_ARGS__})
#define FLOAT_COUNT(...) (sizeof((float[]){__VA_ARGS__}) / sizeof(float))
#define check_floats(value, ...) \
  check_bytes(value, TN_FLOAT32, (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}))
tn_value run_one(tn_model model, tn_value input);
tn_value int64_of(int64_t value); /* of shape [1] */

tn_memory memory_of(tn_model model);
bool engine_at_least(int minor);

/* What has been logged since the last call, a line each. The first call starts listening. */
const char *take_logs(void);

#endif
