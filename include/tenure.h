/* tenure: run TFLite, LiteRT, ONNX Runtime and TensorFlow models, and give the memory back.
 *
 * Conventions, for every declaration below:
 *  - Any function may be called from any thread.
 *  - A handle is an id. Zero means none, and a dead or made-up id is an error, never a crash.
 *  - A struct that starts with `size` may grow. Zero it, set `size = sizeof`, and fill in what
 *    you need: zero always means the default. Structs that tenure allocates may grow too. The
 *    others, which you put in arrays or inside those, never change.
 *  - Text is UTF-8, and arguments are read only until the call returns.
 *  - `error` may be NULL, and is written only on failure. On failure, results are zero.
 *  - Callbacks may come on any thread, with none of tenure's locks held. They must not wait for
 *    a language's lock or event loop: hand the work over with a tn_queue instead.
 */
#ifndef TENURE_H
#define TENURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(_WIN32) && defined(TN_EXPORTING)
#define TN_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define TN_API __attribute__((visibility("default")))
#else
#define TN_API
#endif

#define TN_VERSION "0.2.0"
#define TN_VERSION_NUMBER 200 /* major * 10000 + minor * 100 + patch */
#define TN_MAX_RANK 32
#define TN_MAX_NESTING 16           /* sequences and maps within each other */
#define TN_MAX_WAITING_EVENTS 10000 /* in one queue */

/* ---- Errors --------------------------------------------------------------------------------- */

typedef enum tn_status {
  TN_OK = 0,
  TN_DISPOSED = 1,         /* the handle is dead; for a model, "Model was disposed!" */
  TN_INVALID_ARGUMENT = 2, /* a wrong option, name, dtype, shape or size */
  TN_NOT_FOUND = 3,        /* a file is missing or cannot be read */
  TN_BAD_MODEL = 4,        /* not a model, or a damaged one */
  TN_UNSUPPORTED = 5,      /* the engine lacks an operator, a type or a feature */
  TN_NO_ENGINE = 6,        /* the engine's library is missing or unusable */
  TN_ENGINE_FAILED = 7,    /* the engine refused a run; the message has its words */
  TN_NO_MEMORY = 8,        /* the system refused memory, a thread or a process */
  TN_OVER_BUDGET = 9,      /* the process's budget or the model's cap would be passed */
  TN_CANCELLED = 10,
  TN_TIMED_OUT = 11,
  TN_SUSPENDED = 12,     /* held suspended until tn_model_resume */
  TN_STATEFUL = 13,      /* suspending would lose the model's state */
  TN_STATE_LOST = 14,    /* state died with a worker, or was left half written; reset it to go on */
  TN_MODEL_CHANGED = 15, /* a file is no longer the one that was loaded */
  TN_FORKED = 16,        /* the state, or the engine, did not survive a fork */
  TN_CRASHED = 17,       /* an isolated model's worker died */
  TN_BUSY = 18,          /* the call would have to wait, from a callback or a try that must not */
  TN_SHUT_DOWN = 19
} tn_status;

/* A code for programs, and a sentence for people. Always valid UTF-8. */
typedef struct tn_error {
  tn_status status;
  char message[2044];
} tn_error;

/* The constant's own name, such as "TN_DISPOSED". */
TN_API const char *tn_status_name(tn_status status);

/* ---- The library ---------------------------------------------------------------------------- */

TN_API const char *tn_version(void);

/* Pass TN_VERSION_NUMBER. Fails, naming both versions, if the loaded library is older. */
TN_API tn_status tn_version_check(uint32_t needed, tn_error *error);

/* Frees a block that tenure allocated for the caller: an info, JSON, a recipe, a path. */
TN_API void tn_free(void *block);

/* A time that a user gave, as a `timeout_ms` or an `idle_ms`, whose zero means never. It is rounded
 * up, so that 0 is the shortest time and only infinity is never. `name` is for the message. */
TN_API tn_status tn_duration(const char *name, double milliseconds, uint64_t *duration,
                             tn_error *error);

typedef enum tn_amount_kind {
  TN_AMOUNT_BYTES = 0,  /* of a cap or a budget: above 0, and infinity is no limit */
  TN_AMOUNT_SHARE = 1,  /* of a budget: above 0 and up to 1 */
  TN_AMOUNT_THREADS = 2 /* from 0, which is the default */
} tn_amount_kind;

/* Any other number that a user gave, for a field whose zero means the default. A limit of 0 is
 * refused, since it would lift the limit. Bytes and threads are rounded up, and fit their field. */
TN_API tn_status tn_amount(tn_amount_kind kind, const char *name, double given, double *amount,
                           tn_error *error);

#define TN_EXIT_WAIT_MS 3000 /* what exit() and every binding give tn_shutdown */

/* For the end of the process. Refuses new work, cancels runs, and waits up to `wait_ms` for them.
 * Then it frees every model and engine, or leaves them and returns TN_TIMED_OUT if something still
 * runs. Later calls on models do nothing or fail; values stay valid. It also runs at exit(). */
TN_API tn_status tn_shutdown(uint32_t wait_ms);

/* How long a fork waits for other threads to leave the engines: 200 ms, unless this says otherwise.
 * The child runs the models of an engine that is still busy in workers. Zero suits a host that
 * forks only to start programs. */
TN_API void tn_set_fork_wait(uint32_t milliseconds);

/* ---- Queues: callbacks on a thread of your own ------------------------------------------------
 */

typedef struct tn_queue {
  uint64_t id;
} tn_queue;

typedef void (*tn_callback)(void *context);

/* `wake` (may be NULL) is called when the queue stops being empty. It should only arrange for
 * tn_queue_drain to be called. */
TN_API tn_status tn_queue_create(tn_callback wake, void *context, tn_queue *queue, tn_error *error);

/* Adds a call. Unless this returns TN_OK, the call never happens and `context` is still yours. */
TN_API tn_status tn_queue_post(tn_queue queue, tn_callback call, void *context);

/* Makes the waiting calls, in order, on this thread, and returns how many. Cheap when empty. */
TN_API size_t tn_queue_drain(tn_queue queue);

/* Drains one last time and ends the queue, for a runtime that is going away. Once it returns,
 * `wake` is never called again, and releases that name this queue are dropped. */
TN_API void tn_queue_detach(tn_queue queue);

/* For a thread that sleeps until there is something for it, such as a queue to drain. It starts
 * zeroed, and needs no release. */
typedef struct tn_bell {
  uint32_t state;
} tn_bell;

/* Never waits. Safe in a signal handler. */
TN_API void tn_bell_ring(tn_bell *bell);
/* Sleeps unless it has been rung since the last wait. It may return early, as at a signal. */
TN_API void tn_bell_wait(tn_bell *bell);

/* ---- Values: tensors, sequences and maps ------------------------------------------------------
 */

/* Reference-counted. Whoever is given a new value releases it. */
typedef struct tn_value {
  uint64_t id;
} tn_value;

typedef enum tn_kind {
  TN_KIND_TENSOR = 0,
  TN_KIND_SEQUENCE = 1,
  TN_KIND_MAP = 2, /* two items: a tensor of keys and a tensor of values, both of rank 1 */
  TN_KIND_NONE = 3 /* an optional that is empty; one that is not is just its value */
} tn_kind;

typedef enum tn_dtype {
  TN_DTYPE_UNKNOWN = 0,
  TN_FLOAT32 = 1,
  TN_FLOAT64 = 2,
  TN_FLOAT16 = 3,
  TN_BFLOAT16 = 4,
  TN_INT8 = 5,
  TN_INT16 = 6,
  TN_INT32 = 7,
  TN_INT64 = 8,
  TN_UINT8 = 9,
  TN_UINT16 = 10,
  TN_UINT32 = 11,
  TN_UINT64 = 12,
  TN_BOOL = 13,
  TN_COMPLEX64 = 14,
  TN_COMPLEX128 = 15,
  TN_STRING = 16, /* the elements are tn_string */
  /* tn_tensor_convert reads and writes these. Under a byte they are packed, the first lowest. */
  TN_FLOAT8_E4M3FN = 17,
  TN_FLOAT8_E4M3FNUZ = 18,
  TN_FLOAT8_E5M2 = 19,
  TN_FLOAT8_E5M2FNUZ = 20,
  TN_FLOAT8_E8M0FNU = 21,
  TN_FLOAT4_E2M1FN = 22,
  TN_INT4 = 23,
  TN_UINT4 = 24,
  TN_INT2 = 25,
  TN_UINT2 = 26
} tn_dtype;

/* NumPy's spelling ("float32", "bool"), and "string". "unknown" for anything else. */
TN_API const char *tn_dtype_name(tn_dtype dtype);
TN_API tn_dtype tn_dtype_from_name(const char *name);
TN_API size_t tn_dtype_bits(tn_dtype dtype);

/* Any bytes, NULs included. Those that tenure holds are also followed by a NUL. */
typedef struct tn_string {
  const char *data;
  size_t length;
} tn_string;

/* Who frees a buffer. Fixed when the value or model is made. */
typedef enum tn_owner {
  TN_OWNER_TENURE = 0,   /* tenure's own copy: 64-byte aligned and padded */
  TN_OWNER_BORROWED = 1, /* the caller, who keeps it alive and unchanged while it is in use */
  TN_OWNER_ADOPTED = 2,  /* `release` */
  TN_OWNER_ENGINE = 3    /* the engine that made it for an output; cannot be asked for */
} tn_owner;

/* Memory handed to tenure. An adopted buffer is tenure's from the moment of the call:
 * `release(context)` runs exactly once, even if that call fails, and then before it returns
 * (or through `queue`, when one is given). */
typedef struct tn_buffer {
  const void *data;
  size_t bytes;
  tn_owner owner;
  tn_callback release;
  void *context;
  tn_queue queue;
} tn_buffer;

enum {
  TN_TENSOR_READ_ONLY = 1, /* refused as a run's output */
  TN_TENSOR_SWAPPED = 2,   /* the source has the other byte order; needs TN_OWNER_TENURE */
  TN_TENSOR_SHARED = 4, /* isolated models use it in place (128 at most); needs TN_OWNER_TENURE */
  /* It stands in for a user's own data. If it, or a conversion of it, is a copy, then a run that is
   * given it sets `copied`. */
  TN_TENSOR_STAND_IN = 8,
  /* These two are for tn_tensor_create_for. */
  TN_TENSOR_FLAT = 16,   /* the data has no shape of its own; `rank` and `shape` are not read */
  TN_TENSOR_CONVERT = 32 /* it then takes the spec's dtype, as by tn_tensor_convert */
};

typedef struct tn_tensor_options {
  size_t size;
  tn_dtype dtype;
  uint32_t rank;
  const int64_t *shape;
  /* `bytes` must be exactly what the shape needs. With TN_OWNER_TENURE the data is copied, and
   * no data gives zeros, to be filled in through tn_value_get. Strings are always copied. */
  tn_buffer buffer;
  /* Bytes from one element to the next in each dimension of the source, whose first element is at
   * `buffer.data`. NULL means row-major. Needs TN_OWNER_TENURE; `buffer.bytes` is not read. */
  const int64_t *strides;
  uint32_t flags;
  const char *name; /* used only in error messages */
} tn_tensor_options;

TN_API tn_status tn_tensor_create(const tn_tensor_options *options, tn_value *tensor,
                                  tn_error *error);

/* A new tensor of another dtype. Floats are rounded. Anything that would change an integer's
 * value, or make a finite number infinite, is an error that names the element. */
TN_API tn_status tn_tensor_convert(tn_value tensor, tn_dtype dtype, tn_value *converted,
                                   tn_error *error);

/* A sequence, a map or an empty optional. It takes its own references to the items. */
TN_API tn_status tn_value_create(tn_kind kind, const tn_value *items, size_t count, tn_value *value,
                                 tn_error *error);

/* The pointers and items stay valid for as long as the caller holds a reference to the value. */
typedef struct tn_value_info {
  size_t size;
  tn_kind kind;
  tn_dtype dtype;
  tn_owner owner;
  uint32_t flags;
  uint32_t rank;
  const int64_t *shape;
  void *data; /* row-major */
  size_t bytes;
  size_t count; /* elements of a tensor, or items of anything else */
  const tn_value *items;
} tn_value_info;

TN_API tn_status tn_value_get(tn_value value, tn_value_info *info, tn_error *error);
TN_API tn_status tn_value_retain(tn_value value);
/* A run holds its own references, so releasing a value that is in use is safe. */
TN_API void tn_value_release(tn_value value);

struct DLManagedTensorVersioned;

/* Adopts a DLPack 1.x tensor in host memory. Its deleter runs exactly once, as an adopted
 * buffer's release does. One that is not row-major is copied, and so owned by TN_OWNER_TENURE. */
TN_API tn_status tn_tensor_from_dlpack(struct DLManagedTensorVersioned *source, tn_queue queue,
                                       tn_value *tensor, tn_error *error);
/* The result holds a reference to the tensor until its deleter is called. */
TN_API tn_status tn_tensor_to_dlpack(tn_value tensor, struct DLManagedTensorVersioned **exported,
                                     tn_error *error);

/* ---- Loading -------------------------------------------------------------------------------- */

/* Valid on every thread, so the id can be sent to another runtime in the same process. */
typedef struct tn_model {
  uint64_t id;
} tn_model;

typedef struct tn_setting {
  const char *key;
  const char *value;
} tn_setting;

/* A TFLite delegate, a LiteRT accelerator or an ONNX Runtime execution provider. */
typedef struct tn_delegate {
  const char *name; /* "xnnpack", "gpu", "cuda", ...; a plug-in's path; or "cpu" for none */
  bool required;    /* fail the load if it cannot be used, instead of skipping it */
  const tn_setting *settings;
  size_t setting_count;
} tn_delegate;

typedef enum tn_order {
  TN_ORDER_NAME = 0, /* signature keys in natural order; the file's order where there are none */
  TN_ORDER_GRAPH = 1 /* the engine's raw order */
} tn_order;

enum {
  TN_LOAD_ISOLATE = 1, /* in a worker process */
  TN_LOAD_PINNED = 2,  /* never suspended by the budget or the idle time */
  TN_LOAD_MAP = 4      /* map files instead of reading them; they must then never change */
};

/* Whether the model may be kept on disk, prepared, so that its weights are mapped and shared. */
typedef enum tn_cache {
  TN_CACHE_DEFAULT = 0, /* for a model loaded from a path, unless TENURE_CACHE=0; never for bytes */
  TN_CACHE_OFF = 1,
  TN_CACHE_ON = 2 /* for bytes too */
} tn_cache;

/* Cancels the loads and runs that carry it, now and later. */
typedef struct tn_token {
  uint64_t id;
} tn_token;

#define TN_TO_END UINT64_MAX

/* Part of an open file, such as a model that is stored in an APK. */
typedef struct tn_range {
  /* On Windows, a HANDLE. tenure keeps a duplicate, so close yours once the call has returned. */
  intptr_t descriptor;
  uint64_t offset;
  uint64_t bytes; /* or TN_TO_END */
} tn_range;

typedef struct tn_load_options {
  size_t size;
  /* One of these three, or `range`. A recipe may also come with a `path` (or, if it holds bytes, a
   * `folder`) to say where the same files are now. */
  const char *path;
  tn_buffer bytes;    /* kept until dispose */
  const void *recipe; /* from tn_model_recipe; it brings all the options below with it */
  size_t recipe_bytes;

  const char *folder;         /* where a model given as bytes has its external data */
  const char *name;           /* for messages and the list of live models; by default the path */
  const char *engine;         /* "onnx", "tflite", "litert", "tensorflow"; by default by content */
  const char *engine_library; /* the engine's library, or a folder that has it */
  const tn_delegate *delegates; /* none given means the engine's default */
  size_t delegate_count;
  /* The engines' own options, listed in docs/engines.md. A key starts with its engine's name
   * ("onnx.optimization") and is ignored by other engines; an unknown key is an error. A repeated
   * key adds to a list, and otherwise the last one counts. A switch is 1 or 0, or true or false. */
  const tn_setting *settings;
  size_t setting_count;
  uint32_t threads; /* by default, the cores that this process may use */
  tn_order order;
  uint32_t flags;
  uint64_t memory_cap; /* bytes of weights and scratch; a run that needs more fails */
  uint64_t idle_ms;    /* suspend after this long without a run */
  tn_cache cache;
  const char *cache_folder; /* in place of TENURE_CACHE or the user's cache; means TN_CACHE_ON */
  /* It is mapped, unless it is tiny or its offset does not suit the engine: a .tflite needs a
   * multiple of 4, and others of 16. In all else it counts as a model given as bytes. */
  const tn_range *range;
  tn_token token; /* stops the load where the engine can, and otherwise undoes it */
} tn_load_options;

TN_API tn_status tn_model_load(const tn_load_options *options, tn_model *model, tn_error *error);

/* Reads the model's path again, loads that version beside the old one, and swaps them between runs.
 * The new one must have the same signatures, with the same names, order and types. On any failure
 * the old one goes on serving. A stateful model starts afresh. */
TN_API tn_status tn_model_reload(tn_model model, tn_error *error);

/* Puts the model in the cache now, in place of later and in the background, and moves it there
 * unless that would lose its state. Runs go on meanwhile. A failure says why it cannot be prepared.
 */
TN_API tn_status tn_model_prepare(tn_model model, tn_error *error);

typedef struct tn_cache_entry {
  const char *model; /* the name of the model that it was made for */
  const char *engine;
  const char *engine_version;
  uint64_t bytes;
  uint64_t used_ms;    /* when it was last loaded, since 1970 */
  const char *refusal; /* NULL; or why it holds no prepared model */
} tn_cache_entry;

typedef struct tn_cache_info {
  const char *folder;
  uint64_t limit;                       /* in bytes */
  const tn_cache_entry *const *entries; /* the last used first */
  size_t entry_count;
} tn_cache_info;

/* A `folder` of NULL means TENURE_CACHE, or else the user's cache. Free `*info` with tn_free. */
TN_API tn_status tn_cache_list(const char *folder, tn_cache_info **info, tn_error *error);
/* Safe while models use it. It removes nothing but tenure's entries. */
TN_API tn_status tn_cache_clear(const char *folder, tn_error *error);

/* What it takes to load the model again, in this process or another: its options, and its bytes
 * or else its absolute path with a fingerprint of every file. Free it with tn_free. */
TN_API tn_status tn_model_recipe(tn_model model, void **recipe, size_t *bytes, tn_error *error);

/* ---- What a model takes and gives ------------------------------------------------------------ */

typedef struct tn_spec {
  const char *name;        /* the signature's key, or else the tensor's name; either finds it */
  const char *tensor_name; /* in the graph */
  const char *type;        /* "float32", "sequence<map<int64,float32>>", "optional<string>" */
  tn_kind kind;
  tn_dtype dtype;               /* of a tensor's elements, or a map's keys */
  bool optional;                /* may be left out, or be TN_KIND_NONE */
  int32_t rank;                 /* -1 if unknown, and for what is not a tensor */
  const int64_t *shape;         /* -1 for a free dimension */
  const char *const *dim_names; /* `rank` names, each "" where there is none */
  const struct tn_spec *item;   /* a sequence's items, or a map's values */
  size_t scale_count;           /* 0 if not quantized, 1 per tensor, or one per channel */
  const float *scales;
  const int64_t *zero_points;
  int32_t quantized_dimension;
} tn_spec;

typedef struct tn_signature {
  const char *key; /* "" in a model with no signatures */
  const tn_spec *const *inputs;
  size_t input_count;
  const tn_spec *const *outputs;
  size_t output_count;
  /* Weights that a run may replace, by naming them among its inputs. Each is `optional`. */
  const tn_spec *const *weights;
  size_t weight_count;
} tn_signature;

typedef struct tn_metadata {
  const char *key;
  tn_string value; /* may be binary */
  /* The author's own entry. The others are the format's fields: "description", "producer",
   * "version", "domain", "graph_name", "graph_description". */
  bool custom;
} tn_metadata;

/* A file in the zip that ends a .tflite, such as its labels. */
typedef struct tn_packed_file {
  const char *name; /* the author's text, and not a safe path: it may be "../x" */
  uint64_t bytes;   /* once unpacked */
} tn_packed_file;

typedef struct tn_info {
  const char *name;
  const char *path;         /* absolute; NULL for a model given as bytes */
  const char *folder;       /* absolute; NULL for bytes that came with none */
  const char *const *files; /* all that were read, relative to `folder` */
  size_t file_count;
  const char *engine;
  const char *engine_version;
  const tn_signature *const *signatures;
  size_t signature_count;
  const tn_signature *default_signature; /* NULL if a run must name one */
  const tn_metadata *const *metadata;
  size_t metadata_count;
  const char *const *delegates; /* only those in use */
  size_t delegate_count;
  uint32_t threads;
  bool stateful; /* a run can write a variable or a table */
  bool isolated;
  const tn_packed_file *const *packed_files;
  size_t packed_file_count;
  bool prepared;          /* its weights are mapped from the cache */
  const char *unprepared; /* why they are not; NULL if they are */
} tn_info;

/* Changes whenever the info may have, and is zero for a dead handle. It takes no lock. */
TN_API uint64_t tn_model_version(tn_model model);

/* A snapshot in one block, which outlives the model. Free it with tn_free. */
TN_API tn_status tn_model_info(tn_model model, tn_info **info, tn_error *error);

/* The same as JSON text, laid out in docs/command.md. Free it with tn_free. */
TN_API tn_status tn_info_json(const tn_info *info, char **json, tn_error *error);

/* One of the info's packed files, of 1 GiB at most, followed by a NUL that `bytes` does not count.
 * It is read from the model's bytes or its file at each call, which may fail as a resume would. It
 * neither resumes the model nor waits for a run. Free it with tn_free. */
TN_API tn_status tn_model_read_packed(tn_model model, const char *name, void **data, size_t *bytes,
                                      tn_error *error);

/* The signature that a run naming `key` (or NULL) would use. It points into `info`. */
TN_API tn_status tn_info_signature(const tn_info *info, const char *key,
                                   const tn_signature **signature, tn_error *error);

/* The position of the input, or output, that `name` finds. */
TN_API tn_status tn_signature_find(const tn_signature *signature, bool output, const char *name,
                                   size_t *position, tn_error *error);

/* The input, or else the weight, that `name` finds. */
TN_API tn_status tn_signature_input(const tn_signature *signature, const char *name,
                                    const tn_spec **spec, tn_error *error);

/* The shape of a flat list of `count` elements fed to `spec`, where only one answer fits. */
TN_API tn_status tn_spec_infer_shape(const tn_spec *spec, size_t count, int64_t shape[TN_MAX_RANK],
                                     uint32_t *rank, tn_error *error);

/* tn_tensor_create, for an input or an output. Flat data has as many elements as `buffer.bytes`
 * holds, and takes the spec's shape where only one fits. It stays a vector where the spec is one,
 * or needs another dtype, since the run judges those. By default, messages have the spec's name. */
TN_API tn_status tn_tensor_create_for(const tn_spec *spec, const tn_tensor_options *options,
                                      tn_value *tensor, tn_error *error);

/* ---- Running -------------------------------------------------------------------------------- */

TN_API tn_status tn_token_create(tn_token *token, tn_error *error);
/* Never waits. Safe in a signal handler, as long as the token has not been released. */
TN_API void tn_token_cancel(tn_token token);
TN_API void tn_token_release(tn_token token);

/* One input or output of a run. */
typedef struct tn_io {
  const char *name; /* NULL means the model's input or output at this position */
  /* An output left zero receives a new value, which outlives the model. One that is set is the
   * caller's own tensor, to be filled; it must have the output's dtype and shape. So a second run
   * with the same tn_io overwrites the first's output, unless you zero this between them. */
  tn_value value;
  bool copied; /* set by the run: the data was copied on its way to or from the engine */
} tn_io;

typedef struct tn_run {
  size_t size;
  const char *signature;
  tn_io *inputs;
  size_t input_count;
  tn_io *outputs; /* all of them, or any subset */
  size_t output_count;
  uint64_t timeout_ms; /* from the call, time in the queue included */
  tn_token token;
  const tn_setting *settings; /* the engine's options for this run */
  size_t setting_count;
} tn_run;

/* Parallel where the engine allows it, and first come, first served where it does not. Never frees
 * or changes an input. On failure no new value is returned, and the model stays usable. */
TN_API tn_status tn_model_run(tn_model model, const tn_run *run, tn_error *error);

/* The same, for a thread that must come back at every interrupt, even one that will not end its
 * call. TN_BUSY means that the run is still to be made, as by tn_model_submit, and has left no
 * trace in the model or its stats. Either the token stopped it, or it never began because stopping
 * it would show: the model has state or custom ONNX operators, or draws random numbers. */
TN_API tn_status tn_model_try_run(tn_model model, const tn_run *run, tn_error *error);

/* Returns a stateful model to the state it was loaded with. Clears TN_STATE_LOST and TN_FORKED. */
TN_API tn_status tn_model_reset(tn_model model, tn_error *error);

/* Ends the profile that "onnx.profile" began, and gives its file's name. Free it with tn_free. */
TN_API tn_status tn_model_end_profiling(tn_model model, char **path, tn_error *error);

/* ---- Giving memory back ---------------------------------------------------------------------- */

enum {
  TN_DISPOSE_CANCEL = 1,     /* stop the runs in progress, where the engine can */
  TN_SUSPEND_HOLD = 2,       /* runs fail with TN_SUSPENDED until tn_model_resume */
  TN_SUSPEND_DROP_STATE = 4, /* accept that a stateful model starts afresh */
  TN_RESUME_LAZY = 8         /* only lift the hold, and let the next run reload */
};

/* Refuses new runs, fails the queued ones, waits for those inside the engine, and frees. Every
 * caller returns only once the operating system has the memory back. Does nothing on a dead
 * handle. From a release or event callback, where waiting could deadlock, it abandons instead. */
TN_API void tn_model_dispose(tn_model model, uint32_t flags);

/* Disposes without waiting, for finalizers and event loops. The memory goes once the last run has
 * left; a large model's on a thread of tenure's. */
TN_API void tn_model_abandon(tn_model model, uint32_t flags);

/* For a model with several holders, such as the wrappers in several runtimes. Loading makes one
 * hold, and releasing the last one abandons the model. Dispose ignores holds. */
TN_API tn_status tn_model_retain(tn_model model, tn_error *error);
TN_API void tn_model_release(tn_model model);

/* Stands for every live model in trim, suspend and resume. Models that cannot be suspended
 * without losing state are then trimmed instead, and held all the same. */
#define TN_ALL_MODELS_ID UINT64_MAX
#ifdef __cplusplus
#define TN_ALL_MODELS (tn_model{TN_ALL_MODELS_ID})
#else
#define TN_ALL_MODELS ((tn_model){TN_ALL_MODELS_ID})
#endif

/* These three wait for the runs that came before them. */

/* Gives back scratch memory. Weights and state stay. */
TN_API tn_status tn_model_trim(tn_model model, tn_error *error);
/* Gives back everything but the recipe. Unless it is held, the next run resumes it. */
TN_API tn_status tn_model_suspend(tn_model model, uint32_t flags, tn_error *error);
/* Loads the same bytes as before. TN_MODEL_CHANGED if they were overwritten, with no copy left. */
TN_API tn_status tn_model_resume(tn_model model, uint32_t flags, tn_error *error);

/* A limit on what all models hold together: `bytes`, or else `share` (above 0, up to 1) of the
 * container's limit or the machine's memory. Two zeros lift it. Idle models are trimmed, then
 * suspended, least recently used first. A load or a run waits for room that others hold, and fails
 * with TN_OVER_BUDGET only if it could not fit alone. */
TN_API tn_status tn_set_budget(uint64_t bytes, double share, tn_error *error);

/* How long memory lies unused before it goes back by itself: 10 seconds, unless this or
 * TENURE_IDLE_TRIM says otherwise. Zero is never. State is never lost by it. */
TN_API void tn_set_idle_trim(uint64_t milliseconds);

/* Whether dispose, trim and suspend ask the C library to return its free pages, which walks the
 * host's whole heap. On unless TENURE_HEAP_TRIM=0. */
TN_API void tn_set_heap_trim(bool enabled);

/* ---- The same on tenure's own threads ----------------------------------------------------------
 */

/* Valid only during the callback, except the new model and the new outputs, which it now owns. */
typedef struct tn_result {
  tn_status status;
  const char *message; /* "" on success */
  tn_model model;
  const tn_io *inputs; /* of a run, as submitted, with `copied` set */
  size_t input_count;
  const tn_io *outputs;
  size_t output_count;
} tn_result;

/* Keeps a result for another thread, and returns its status. `ios` (may be NULL) stands for a run's
 * inputs and then its outputs. On success it gets each one's `copied`, and each output's value. */
TN_API tn_status tn_result_keep(const tn_result *result, tn_io *ios, tn_error *error);

/* Called exactly once if the submitting call returned TN_OK, perhaps before it returns, and never
 * otherwise. The job has let go of its inputs and its model by then. It may call anything. For a
 * job that was still queued when its model was disposed, it comes on the disposing thread. */
typedef void (*tn_completion)(void *context, const tn_result *result);

/* Holds references to the values, but does not copy their data. */
TN_API tn_status tn_model_submit(tn_model model, const tn_run *run, tn_completion done,
                                 void *context, tn_error *error);

/* The options, and bytes that are to be copied, are copied before it returns. */
TN_API tn_status tn_model_submit_load(const tn_load_options *options, tn_completion done,
                                      void *context, tn_error *error);

typedef enum tn_action {
  TN_ACTION_DISPOSE = 1, /* runs are refused from the moment of the call */
  TN_ACTION_TRIM = 2,
  TN_ACTION_SUSPEND = 3, /* with TN_SUSPEND_HOLD, runs are refused from the moment of the call */
  TN_ACTION_RESUME = 4,  /* a hold is lifted at the moment of the call */
  TN_ACTION_RESET = 5,
  TN_ACTION_RELOAD = 6,
  TN_ACTION_PREPARE = 7
} tn_action;

TN_API tn_status tn_model_submit_action(tn_model model, tn_action action, uint32_t flags,
                                        tn_completion done, void *context, tn_error *error);
/* The same as a blocking call, for a binding that offers both forms. */
TN_API tn_status tn_model_act(tn_model model, tn_action action, uint32_t flags, tn_error *error);

/* ---- Seeing memory --------------------------------------------------------------------------- */

typedef enum tn_basis {
  TN_BASIS_COUNTED = 0,   /* every byte went through tenure */
  TN_BASIS_ESTIMATED = 1, /* from the blocks that the engine took from the C heap */
  TN_BASIS_MEASURED = 2   /* the operating system's figure for a whole process */
} tn_basis;

typedef struct tn_figure {
  uint64_t now;
  uint64_t peak;
  tn_basis basis;
} tn_figure;

typedef enum tn_state { TN_STATE_READY = 0, TN_STATE_SUSPENDED = 1, TN_STATE_HELD = 2 } tn_state;

typedef struct tn_memory {
  size_t size;
  tn_figure total; /* weights, scratch and tensors */
  tn_figure weights;
  tn_figure scratch;
  tn_figure tensors;  /* a model's outputs that are still alive; for the process, all of tenure's */
  tn_figure resident; /* for the process only, with its workers */
  uint64_t limit;     /* the model's cap, or the process's budget; 0 if none */
  tn_state state;     /* for a model only */
  tn_figure shared;   /* mapped from files, which processes share; not in `total` or the budget */
} tn_memory;

/* Never waits for a run. */
TN_API tn_status tn_model_memory(tn_model model, tn_memory *memory, tn_error *error);
TN_API tn_status tn_process_memory(tn_memory *memory, tn_error *error);

/* Counts since the load, through every reload. The process's include models that are gone. */
typedef struct tn_stats {
  size_t size;
  uint64_t runs;     /* that ended, well or not */
  uint64_t failures; /* of those */
  uint64_t resumes;
  uint64_t sheds; /* trims and suspends for the budget */
  uint64_t reloads;
  uint64_t running_ns; /* inside the engine */
  uint64_t waiting_ns; /* for a turn, for room, or for a resume */
} tn_stats;

/* Never waits for a run. */
TN_API tn_status tn_model_stats(tn_model model, tn_stats *stats, tn_error *error);
TN_API tn_status tn_process_stats(tn_stats *stats, tn_error *error);

/* The counts and memory figures of the process and every live model, in Prometheus's text format.
 * Free it with tn_free. */
TN_API tn_status tn_metrics(char **text, tn_error *error);

/* Returns how many live models there are, and writes up to `capacity` of them, sorted by age. */
TN_API size_t tn_model_list(tn_model *models, size_t capacity);

typedef enum tn_event_kind {
  TN_EVENT_TRIMMED = 1,
  TN_EVENT_SUSPENDED = 2,
  TN_EVENT_RESUMED = 4,
  TN_EVENT_LOG = 8, /* an engine's message, or a warning of tenure's; otherwise they go nowhere */
  TN_EVENT_RELOADED = 16
} tn_event_kind;

typedef enum tn_log_level {
  TN_LOG_VERBOSE = 0,
  TN_LOG_INFO = 1,
  TN_LOG_WARNING = 2,
  TN_LOG_ERROR = 3
} tn_log_level;

/* Valid only during the callback. */
typedef struct tn_event {
  tn_event_kind kind;
  tn_model model; /* zero for a log */
  /* A log's text; otherwise the cause: "request", "run", "budget", "idle" or "excess". */
  const char *message;
  tn_log_level level;
  uint64_t bytes; /* given back, or taken by a resume */
} tn_event;

typedef struct tn_listener {
  uint64_t id;
} tn_listener;

/* `kinds` is a set of tn_event_kind. */
TN_API tn_status tn_listener_add(uint32_t kinds, void (*call)(void *context, const tn_event *event),
                                 void *context, tn_listener *listener, tn_error *error);
/* The same, with each call made by tn_queue_drain. While TN_MAX_WAITING_EVENTS wait in the queue,
 * new ones are dropped. Those that wait still come after tn_listener_remove, so keep `context`
 * until the next drain has ended. */
TN_API tn_status tn_listener_add_queued(uint32_t kinds, tn_queue queue,
                                        void (*call)(void *context, const tn_event *event),
                                        void *context, tn_listener *listener, tn_error *error);
/* Waits for calls in progress, unless it is itself called from a release or event callback. */
TN_API void tn_listener_remove(tn_listener listener);

/* ---- Engines -------------------------------------------------------------------------------- */

/* An engine's library is found once per process, at its first use, in this order: the load's
 * `engine_library`; TENURE_ONNXRUNTIME, TENURE_TFLITE, TENURE_LITERT or TENURE_TENSORFLOW; the
 * folders added here; the user's cache; the system. Never in the working directory. */

/* A folder made by `tenure engines install --dir`, a site-packages, a node_modules, or one that
 * holds the library itself. */
TN_API tn_status tn_engine_add_folder(const char *folder, tn_error *error);

/* For an app that links an engine itself. `find` returns a symbol's address, or NULL. */
TN_API tn_status tn_engine_register(const char *engine,
                                    void *(*find)(void *context, const char *symbol), void *context,
                                    tn_error *error);

/* The engines that this build knows, from 0; NULL past the last. */
TN_API const char *tn_engine_name(size_t index);

/* The environment variable that names its library, such as "TENURE_TFLITE"; NULL if there is no
 * such engine. */
TN_API const char *tn_engine_variable(const char *engine);

typedef struct tn_engine_info {
  const char *name;
  const char *version;
  const char *library;          /* "" if its symbols were registered */
  const char *const *delegates; /* those that this library could use */
  size_t delegate_count;
} tn_engine_info;

/* Finds and starts an engine, as a load would. `library` and `info` may be NULL. Free the info
 * with tn_free. */
TN_API tn_status tn_engine_start(const char *engine, const char *library, tn_engine_info **info,
                                 tn_error *error);

/* The folder of engines in the user's cache, whether or not it exists. Free it with tn_free. */
TN_API tn_status tn_engine_cache(char **folder, tn_error *error);

#ifdef __cplusplus
}
#endif
#endif
