/* What an engine gives the core. The core does the rest once, for all of them: handles, waiting,
 * names and order, checking inputs, suspend, fork, the budget, and returning freed pages. */
#ifndef TN_ENGINE_H
#define TN_ENGINE_H

#include "base/error.h"
#include "base/events.h"
#include "base/ledger.h"
#include "base/writer.h"
#include "describe/description.h"
#include "sched/stop.h"
#include "source/format.h"
#include "source/source.h"
#include "value/value.h"

/* Valid during `create`, except `ledger` and the lists in `options`, which outlive the instance. */
typedef struct {
  const tn_load_options *options;
  uint32_t threads; /* never zero */
  tn_format format;
  tn_source *source;
  tn_ledger *ledger;
  tn_stop *stop;
  tn_description *description; /* to fill in */
  /* NULL, or the folder that `prepare` filled, whole and checked. `create` then reads that alone,
   * by path or with tn__source_map_prepared, and writes nothing there. The folder may be deleted at
   * any time, so the instance never opens it again. If `create` fails, a plain one follows. */
  const char *prepared;
  bool resumes; /* the model has had an instance before */
} tn_build;

/* ---- One run --------------------------------------------------------------------------------- */

typedef struct {
  tn_datum *value; /* checked against the spec; NULL for an optional that was left out or empty */
  bool copied;     /* the engine sets it */
} tn_feed;

typedef struct {
  size_t index;     /* among the signature's outputs; no two are the same */
  tn_datum *into;   /* the caller's own tensor, or NULL; never strings, and overlaps no input */
  tn_datum *result; /* the engine's one reference for the core, which releases it on failure too */
  bool copied;      /* the engine sets it */
} tn_fetch;

/* A result is `into`, retained, if the engine filled that; any other is copied there by the core.
 * It must stay valid without the instance, keep only its own bytes alive, and alias neither the
 * model's state nor an input. */
typedef struct {
  size_t signature;
  const char *signature_key;
  tn_feed *inputs; /* one for each input; and for each weight, if the run names any */
  size_t input_count;
  tn_fetch *outputs; /* those that were asked for; perhaps none */
  size_t output_count;
  const tn_setting *settings;
  size_t setting_count;
  tn_stop *stop; /* if it has a reason, the core reports that in place of the engine's failure */
  uint64_t deadline; /* or TN_NEVER; the stop is requested then, so few engines need it */
  uint64_t needed;   /* set by an engine that counts: the most that this run held at once */
} tn_call;

/* Against a spec's rank and shape. */
static inline bool tn__shape_fits(int32_t rank, const int64_t *shape, const tn_datum *tensor) {
  bool fits = rank < 0 || rank == (int32_t)tensor->rank;
  for (int32_t i = 0; fits && i < rank; i++) {
    fits = shape[i] < 0 || shape[i] == tensor->shape[i];
  }
  return fits;
}

/* Sets `fetch->result` to a tensor for the engine to fill: `into` if that has this dtype and shape,
 * and otherwise a new one. Not for strings. */
tn_status tn__fetch_tensor(tn_fetch *fetch, tn_dtype dtype, uint32_t rank, const int64_t *shape,
                           tn_error *error);
/* For a worker: where those new tensors go. The lender gives aligned and padded room that lasts as
 * long as they do, or NULL. */
void tn__fetch_into(void *(*lender)(size_t bytes));

/* ---- The engine ------------------------------------------------------------------------------ */

typedef struct {
  void *(*find)(void *context, const char *symbol);
  void *context;
  const char *path; /* of the library; NULL if the symbols were registered */
} tn_symbols;

/* What `start` learns about its library. The delegates' names are static or never freed. */
typedef struct {
  char version[64];
  const char *delegates[32];
  size_t delegate_count;
  const void *address; /* of any of its functions; optional */
} tn_library;

typedef struct tn_engine {
  const char *name;
  const char *title; /* for messages */
  unsigned formats;
  const char *variable;         /* in the environment */
  const char *const *libraries; /* NULL-terminated file patterns, the best first */
  const char *const *packages;  /* NULL-terminated patterns of folders in the makers' packages */
  const char *const *system_libraries; /* NULL-terminated names for the system's loader */
  const char *how_to_get;              /* optional, where `tenure engines install` cannot */
  /* Optional, for a library that would mix with another copy of itself: a symbol by which one that
   * the host has linked is known, and the name of a second library that all copies would share. */
  const char *own_symbol;
  const char *companion;
  /* Optional. How its threads' names start, if they take process-wide locks between our calls. */
  const char *thread_prefix;
  bool trim_rebuilds; /* the run after a trim does a load's work again */
  bool fork_proof;    /* it has no library, which a fork could catch with a lock held */

  /* Optional. Before the library is opened: for the environment that it reads as it starts. */
  void (*before_open)(void);
  /* Once per process, under a lock. After a failure it may be called with another library. */
  tn_status (*start)(const tn_symbols *symbols, tn_library *library, tn_error *error);
  /* Optional. From tn_shutdown, when no instance is left. Outputs may still be alive. */
  void (*stop)(void);
  /* Optional. On the thread that forks, once no caller is inside: waits, until the deadline at
   * most, for whatever lets a child adopt more instances. */
  void (*before_fork)(uint64_t deadline);
  /* Optional. In a forked child, with one thread, if no thread was inside the engine. Returns
   * whether new instances will work there; otherwise workers stand in for them. */
  bool (*after_fork)(void);

  /* Optional. If true, every call below for this model comes on one thread of the core's. */
  bool (*needs_own_thread)(const tn_load_options *options);

  /* Optional, with `prepare`. Why such a load cannot use the cache, as a static sentence; or else
   * NULL, having written to `key` all that shapes the prepared files. The core adds the model's
   * content, the library's build and the processor. Called at each load, so it reads no file. */
  const char *(*why_unprepared)(const tn_build *build, tn_writer *key);
  /* Writes files, and no folders, into the empty `folder`, which is renamed afterwards. They hold
   * all that `create` needs, weights included. It runs in a process of its own where there can be
   * one, and the core then tries `create` on the result. TN_UNSUPPORTED is remembered, with its
   * message, so that this model is not tried again. */
  tn_status (*prepare)(const tn_build *build, const char *folder, tn_error *error);

  /* Set `*instance` as soon as there is something to free: `destroy` follows a failure too. */
  tn_status (*create)(const tn_build *build, void **instance, tn_error *error);
  /* A failure leaves the instance usable. */
  tn_status (*run)(void *instance, tn_call *call, tn_error *error);
  /* Optional, for parallel instances whose runs a stop cannot end. Ends all runs, present and
   * future, as the model is about to be destroyed. Any thread, perhaps twice; no lock is held. */
  void (*interrupt)(void *instance);
  /* No run is in progress during any of the rest. */
  void (*destroy)(void *instance);
  /* Optional. In a forked child, before its first use of an instance that no thread was inside at
   * the fork, and that has no state from a run. The instance's threads stayed in the parent. True
   * makes it the child's own, like any other; after false, `destroy_inherited` follows. */
  bool (*adopt)(void *instance);
  /* Optional, for one that was adopted. Whether it runs on fewer threads than a new one would. */
  bool (*lacks_threads)(void *instance);
  /* Optional. Takes the place of `destroy` for an instance that a forked child inherited. Its
   * threads stayed in the parent, so it gives back what it can without waking or joining one. */
  void (*destroy_inherited)(void *instance);
  /* Optional. Frees scratch memory, and never state. It may leave work for the next run. */
  void (*trim)(void *instance);
  /* Optional. `*path` is from tn__alloc. */
  tn_status (*end_profiling)(void *instance, char **path, tn_error *error);
  /* Optional, and not for parallel instances. Whether it has died, and is only to be destroyed. */
  bool (*is_lost)(void *instance);
} tn_engine;

/* ---- Settings -------------------------------------------------------------------------------- */

/* The rest of the key if it starts with "<engine>.", and otherwise NULL. The core has already
 * refused keys that start with no engine's name. */
const char *tn__setting_for(const char *engine, const tn_setting *setting);
tn_status tn__setting_int(const tn_setting *setting, int64_t least, int64_t most, int64_t *value,
                          tn_error *error);
tn_status tn__setting_bool(const tn_setting *setting, bool *value, tn_error *error);
/* The value's position among the NULL-terminated `choices`. */
tn_status tn__setting_choice(const tn_setting *setting, const char *const *choices, int *position,
                             tn_error *error);
/* `known` is the list of keys for the message. */
tn_status tn__setting_unknown(const tn_setting *setting, const char *known, tn_error *error);

/* The one rule for a delegate that cannot be used: an error if it is required, and otherwise a
 * warning and TN_OK. */
tn_status tn__delegate_skipped(const tn_delegate *delegate, const char *why, tn_error *error);

#endif
