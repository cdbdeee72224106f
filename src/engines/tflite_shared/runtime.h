/* The structs that TFLite's interpreter shows to a delegate. Plug-ins are built against them, so
 * they only ever grow at the end, and LiteRT has the same ones. tests/abi/tflite.c checks them. */
#ifndef TN_TFLITE_SHARED_RUNTIME_H
#define TN_TFLITE_SHARED_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Turns one entry of a list of calls into a member of a struct. */
#define TFL_MEMBER(result, name, parameters) result(*name) parameters; /* NOLINT */

typedef unsigned tfl_status;
enum { TFL_OK = 0, TFL_ERROR = 1 };
enum { TFL_NO_BUFFER = -1 };
enum {
  TFL_ALLOCATION_CONSTANT = 1,
  TFL_ALLOCATION_ARENA = 2,
  TFL_ALLOCATION_DYNAMIC = 4,
  TFL_ALLOCATION_LENT = 6
};
enum { TFL_TYPE_UINT8 = 3, TFL_TYPE_STRING = 5, TFL_TYPE_VARIANT = 15 };
enum { TFL_DELEGATE_ALLOWS_DYNAMIC_TENSORS = 1 };

typedef struct {
  int size;
  int data[];
} tfl_ints;

typedef struct {
  int type;
  void *data;
  tfl_ints *dims;
  float scale;
  int32_t unused_zero_point;
  int allocation_type;
  size_t bytes;
  const void *unused_allocation;
  const char *unused_name;
  struct tfl_delegate *delegate;
  int buffer_handle;
  bool data_is_stale;
  bool is_variable;
  void *unused_quantization[2];
  void *unused_sparsity;
  const tfl_ints *unused_dims_signature;
} tfl_tensor;

typedef struct tfl_context tfl_context;

typedef struct tfl_delegate {
  void *data;
  tfl_status (*prepare)(tfl_context *context, struct tfl_delegate *delegate);
  tfl_status (*copy_from_buffer)(tfl_context *context, struct tfl_delegate *delegate,
                                 int buffer_handle, tfl_tensor *tensor);
  void *unused_buffer_calls[2];
  int64_t flags;
  void *later_fields[4];
} tfl_delegate;

/* Only the start of these three. */

typedef struct {
  tfl_ints *inputs;
  tfl_ints *outputs;
  void *unused_intermediates;
  tfl_ints *temporaries;
  void *unused[3];
  int unused_size;
  tfl_delegate *delegate;
} tfl_node;

typedef tfl_status (*tfl_step)(tfl_context *context, tfl_node *node);

typedef struct {
  void *init;
  void *free;
  tfl_step prepare;
  tfl_step invoke;
  void *unused_profiling_string;
  int32_t builtin_code;
  const char *custom_name;
} tfl_registration;

/* Room for any version's, to pass one on by value. On 64-bit systems its size moves no other
 * argument. */
typedef struct {
  uint64_t room[24];
} tfl_any_registration;
typedef tfl_status (*tfl_replace_nodes)(tfl_context *context, tfl_any_registration kernel,
                                        const tfl_ints *nodes, tfl_delegate *delegate);

/* The C++ class ExternalCpuBackendContext, whose one member owns ruy's and gemmlowp's threads. */
enum { TFL_CPU_CONTEXT = 3 };
typedef struct {
  int unused_type;
  void *unused_refresh;
  void *pools;
} tfl_cpu_context;

typedef tfl_status (*tfl_get_plan)(tfl_context *context, tfl_ints **plan);
typedef tfl_status (*tfl_get_node)(tfl_context *context, int index, tfl_node **node,
                                   tfl_registration **registration);

struct tfl_context {
  size_t tensor_count;
  tfl_get_plan get_execution_plan;
  tfl_tensor *tensors; /* moves while operators are prepared */
  void *unused_before[2];
  void (*report)(tfl_context *context, const char *format, ...);
  void *unused_add_tensors;
  tfl_get_node get_node;
  tfl_replace_nodes replace_nodes;
  int unused_threads;
  tfl_cpu_context *(*get_external_context)(tfl_context *context, int type);
  void *unused_middle[12];
  /* These two only while a delegate is being applied. */
  tfl_status (*acquire_subgraph)(tfl_context *context, int index, tfl_context **acquired);
  tfl_status (*release_subgraph)(tfl_context *context, int index);
};

#endif
