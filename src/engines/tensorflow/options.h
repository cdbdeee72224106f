/* The settings that start with "tensorflow.", and the messages that carry them to the library. */
#ifndef TN_TENSORFLOW_OPTIONS_H
#define TN_TENSORFLOW_OPTIONS_H

#include "base/protobuf.h"
#include "engines/tensorflow/api.h"

typedef struct {
  const char **items;
  size_t count;
} tn_tf_names;

typedef struct {
  tn_tf_names tags;
  tn_tf_names feeds;
  tn_tf_names fetches;
  tn_tf_names targets;
  tn_tf_names inits;
  tn_tf_names op_libraries;
  uint32_t inter_threads; /* zero to run on the caller's thread */
  bool optimize;
} tn_tf_options;

/* The names live in `arena`. */
tn_status tn__tf_read_options(const tn_load_options *load, tn_arena *arena, tn_tf_options *options,
                              tn_error *error);
/* A run's own choice of targets. Leaves `targets` alone if it makes none. */
tn_status tn__tf_read_run_options(const tn_call *call, tn_arena *arena, tn_tf_names *targets,
                                  tn_error *error);

/* The size of the pool that runs operators when the caller's thread does not. */
static inline uint32_t tn__tf_inter_threads(const tn_tf_options *options, uint32_t threads) {
  return options->inter_threads ? options->inter_threads : threads;
}

typedef struct {
  uint8_t data[64];
  size_t length;
} tn_tf_message;

tn_tf_message tn__tf_session_config(const tn_tf_options *options, uint32_t threads);
/* With no time-out, `timeout_ms` is zero. */
tn_tf_message tn__tf_run_config(const tn_tf_options *options, uint64_t timeout_ms);

static inline TF_Buffer tn__tf_buffer(const tn_tf_message *message) {
  return (TF_Buffer){.data = message->data, .length = message->length};
}

#endif
