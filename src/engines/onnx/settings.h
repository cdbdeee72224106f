/* The "onnx.*" settings of a load and of a run, as docs/engines/onnx.md lists them. */
#ifndef TN_ONNX_SETTINGS_H
#define TN_ONNX_SETTINGS_H

#include "engines/onnx/library.h"

/* What the settings ask of us, rather than of the engine. */
typedef struct {
  bool region;
  bool arena;
  bool memory_pattern;
  bool parallel;
  uint32_t inter_threads;
  bool profiling;
  bool custom_ops;
  bool loads_in_parallel;
  bool borrows_files; /* a configuration entry makes the session keep pointers into them */
} tn_ort_choices;

tn_status tn__ort_session_settings(const tn_build *build, OrtSessionOptions *options,
                                   tn_ort_choices *choices, tn_error *error);
/* Whether a load's setting has the engine save a model, or read one in a way of its own. */
bool tn__ort_setting_is_about_files(const char *key);
/* Leaves `*options` NULL if none of the settings is ours. Release it after a failure too. */
tn_status tn__ort_run_settings(const tn_call *call, OrtRunOptions **options, tn_error *error);

#endif
