/* The part of XNNPACK, and of its delegate, that we use as it is in TFLite 2.23 and LiteRT. */
#ifndef TN_TFLITE_SHARED_XNNPACK_H
#define TN_TFLITE_SHARED_XNNPACK_H

#include "engines/tflite_shared/runtime.h"

#define XNN_NOT_FOUND SIZE_MAX

/* Only its start. */
typedef struct {
  uint32_t seed; /* of the layout that is wanted */
  const void *kernel;
  const void *bias;
} xnn_key;

/* Where XNNPACK keeps the weights that it packs. A `size_t` is the provider's own name for one. */
typedef struct {
  void *context;
  size_t (*look_up)(void *context, const xnn_key *key);
  void *(*reserve)(void *context, size_t bytes);
  size_t (*insert)(void *context, const xnn_key *key, void *packed, size_t bytes);
  bool (*is_ready)(void *context);
  void *(*address_of)(void *context, size_t name);
  void *optional_calls[8];
} xnn_provider;

/* Only its start. */
typedef struct {
  int32_t threads;
  uint32_t unused_flags[2];
  xnn_provider *provider;
  bool unused_handle_variables;
  const char *unused_cache_path;
  int cache_descriptor; /* -1 by default, which shows that the fields lie as here */
} xnn_options;

/* The scratch that a delegate's graphs share. Nothing in it outlasts a run. */
typedef struct {
  void *data;
  size_t bytes;
  void *unused_first_user;
  size_t references;
} xnn_workspace;

/* The private members of a delegate that end with its options. A pair is a pointer and its deleter,
 * in the order of the C++ library that it was built with. */
typedef struct {
  void *pool[2];
  bool owns_pool;
  void *workspace[2];
  xnn_options options;
} xnn_members;

/* Of a delegate that has just been made with `pool`. NULL if it is not laid out as we know it. */
static inline const xnn_workspace *tn__xnnpack_workspace(const xnn_members *members,
                                                         const void *pool) {
  for (size_t i = 0; i < 2; i++) {
    const xnn_workspace *workspace = members->workspace[i];
    if (members->pool[i] == pool && members->pool[1 - i] && members->workspace[1 - i] &&
        *(const char *)&members->owns_pool == 1 && workspace && !workspace->data &&
        workspace->references == 1) {
      return workspace;
    }
  }
  return NULL;
}

#endif
