#include "engines/tflite_shared/base.h"

#include "os/spare_threads.h"

#define SMALL_BLOCKS (2 << 20) /* what even the least of models may ask of the heap */
#define TENSORS_AT_ONCE 3      /* an operator with two inputs */
#define SLIGHT_BYTES (256 << 10)
#define SLIGHT_WORK 1e6 /* multiplications: about what it costs to wake a thread */

/* The engines abort, crash or hang when they are refused memory or a thread, so the system is
 * asked first, and for both at once, since stacks take address space too. */
static tn_status check_room(uint64_t bytes, uint32_t threads, tn_error *error) {
  bytes += SMALL_BLOCKS;
  void *pages = bytes <= SIZE_MAX / 2 ? tn__pages_map((size_t)bytes) : NULL;
  if (!pages) {
    return tn__fail(error, TN_NO_MEMORY,
                    "The model needs about %llu MiB more, which the system refuses.",
                    (unsigned long long)(bytes >> 20));
  }
  bool has_threads = tn__has_spare_threads(threads);
  tn__pages_unmap(pages, (size_t)bytes);
  return has_threads ? TN_OK
                     : tn__fail(error, TN_NO_MEMORY,
                                "The system refuses the model's threads (%u more). Load it with "
                                "fewer, or raise the limit on processes or on address space.",
                                (unsigned)threads);
}

static bool uses_xnnpack(const tn_tflite_base *base) {
  return base->wants_xnnpack && !base->file.against_xnnpack;
}

/* XNNPACK starts these as it is made. */
static uint32_t xnnpack_threads(const tn_tflite_base *base) {
  return uses_xnnpack(base) ? base->threads - 1 : 0;
}

/* The library's own kernels start these in a run, once the work is large enough: ruy's, and for a
 * convolution Eigen's. */
static uint32_t kernel_threads(const tn_tflite_base *base) {
  if (base->threads == 1 || !base->inspector.has_own_kernel) {
    return 0;
  }
  return base->threads - 1 + (base->inspector.has_own_convolution ? base->threads : 0);
}

/* The engines' plans leave gaps, and the kernels have work space: a built-in convolution's is about
 * a second copy of its operands. */
static uint64_t room_for(const tn_tflite_base *base, uint64_t scratch) {
  bool unseen = base->inspector.context_count == 0;
  bool convolves = unseen ? !uses_xnnpack(base) : base->inspector.has_own_convolution;
  return scratch / 2 * (convolves ? 5 : 3);
}

static tn_status find_bytes(const tn_build *build, tn_bytes *model, tn_bytes *weights,
                            tn_error *error) {
  if (!build->prepared) {
    return model->data ? TN_OK : tn__source_model(build->source, model, error);
  }
  TN_TRY(tn__source_map_prepared(build->source, TN_PREPARED_MODEL, model, error));
  return tn__source_map_prepared(build->source, TN_PREPARED_WEIGHTS, weights, error);
}

/* By default, a model that is sure to have next to nothing to do keeps to the caller's thread. */
static tn_status choose_threads(tn_tflite_base *base, const tn_build *build, tn_error *error) {
  const tn_tflite_file *file = &base->file;
  base->threads = build->threads;
  if (build->options->threads || file->subgraph_count > 1 || file->entries[0].resizable ||
      file->bytes.bytes > SLIGHT_BYTES || file->largest_tensor > SLIGHT_BYTES) {
    return TN_OK;
  }
  double *work = NULL;
  double total = 0;
  size_t count = 0;
  TN_TRY(tn__tflite_work(file, 0, NULL, &work, &count, error));
  for (size_t i = 0; i < count; i++) {
    total += work[i];
  }
  tn__free(work);
  base->threads = total < SLIGHT_WORK ? 1 : base->threads;
  return TN_OK;
}

tn_status tn__tflite_open(tn_tflite_base *base, const char *engine, const tn_tflite_steps *steps,
                          const tn_build *build, tn_bytes model, tn_error *error) {
  base->steps = steps;
  base->ledger = build->ledger;
  base->stages.file = &base->file;
  tn_bytes weights = {0};
  TN_TRY(find_bytes(build, &model, &weights, error));
  TN_TRY(tn__tflite_describe(engine, build, model, &base->file, error));
  TN_TRY(choose_threads(base, build, error));
  TN_TRY(tn__weights_init(&base->weights, &base->file, base->ledger, weights, error));
  TN_TRY(tn__scratch_init(&base->scratch, &base->file, &base->inspector, error));
  for (size_t i = 0; i < base->file.entry_count; i++) {
    TN_TRY(tn__stages_plan(&base->stages, i, NULL, &(bool){false}, error));
  }
  return tn__inspector_init(&base->inspector, &base->file, error);
}

tn_status tn__tflite_admit_load(const tn_tflite_base *base, tn_error *error) {
  uint64_t scratch = 0;
  TN_TRY(tn__tflite_scratch(&base->file, 0, NULL, &scratch, error));
  scratch = room_for(base, scratch);
  TN_TRY(tn__ledger_foresee(base->ledger, base->file.build_bytes + scratch, error));
  uint64_t least = TENSORS_AT_ONCE * base->file.largest_tensor;
  return check_room(base->file.build_bytes + (scratch > least ? scratch : least),
                    xnnpack_threads(base), error);
}

/* Asks the ledger for `more` scratch, and for the weights that went at a trim. */
static tn_status ask_ledger(const tn_tflite_base *base, uint64_t more, tn_error *error) {
  uint64_t kept = tn__ledger_now(base->ledger, TN_WEIGHTS);
  more += !base->built && base->untrimmed > kept ? base->untrimmed - kept : 0;
  return more > 0 ? tn__ledger_admit(base->ledger, more, error) : TN_OK;
}

/* The blocks are still counted as the engine's, so their pages are taken off by hand. */
static void set_discarded(tn_tflite_base *base, uint64_t bytes) {
  tn__ledger_add(base->ledger, TN_SCRATCH, (int64_t)base->discarded - (int64_t)bytes);
  base->discarded = bytes;
}

/* What XNNPACK keeps for itself in an older library is known only from the file. The figure for
 * records is meant to be enough, and is about twice what they take. */
static void tell_ledger(const tn_tflite_base *base) {
  const tn_tflite_file *file = &base->file;
  uint64_t weights = base->stages.weights ? file->record_bytes / 2 : file->build_bytes;
  weights += uses_xnnpack(base) ? file->table_bytes : 0;
  uint64_t unseen = uses_xnnpack(base) && !base->scratch.workspace ? base->most_scratch : 0;
  tn__ledger_believe(base->ledger, TN_WEIGHTS, base->built ? weights : 0);
  tn__ledger_believe(base->ledger, TN_SCRATCH,
                     base->built ? tn__scratch_bytes(&base->scratch) + unseen : 0);
}

static tn_status reshape_or_rebuild(tn_tflite_base *base, const tn_call *call, uint64_t scratch,
                                    tn_error *error) {
  const tn_tflite_steps *steps = base->steps;
  if (base->file.any_input_shape) { /* XNNPACK trusts the file, and would read past an input */
    TN_TRY(steps->try_shapes(base, call, error));
  }
  if (base->state_written) {
    return steps->reshape(base, call, error);
  }
  bool restaged = false;
  TN_TRY(tn__stages_plan(&base->stages, call->signature, call->inputs, &restaged, error));
  restaged &= uses_xnnpack(base);
  if (base->built && !base->lost_delegate && !restaged &&
      steps->reshape(base, call, NULL) == TN_OK) {
    return TN_OK;
  }
  steps->drop(base); /* it may be a delegate that refuses these shapes */
  TN_TRY(check_room(base->file.build_bytes + scratch, xnnpack_threads(base) + kernel_threads(base),
                    error));
  return steps->build(base, call, error);
}

tn_status tn__tflite_get_ready(tn_tflite_base *base, const tn_call *call, uint64_t *admitted,
                               tn_error *error) {
  uint64_t scratch = 0;
  TN_TRY(tn__tflite_scratch(&base->file, call->signature, call->inputs, &scratch, error));
  uint64_t before = *admitted;
  uint64_t more = scratch > before ? scratch - before : 0;
  TN_TRY(ask_ledger(base, more + base->discarded, error));
  set_discarded(base, 0);
  uint64_t room = room_for(base, scratch);
  if (more > 0) {
    TN_TRY(check_room(room, base->built ? kernel_threads(base) : 0, error));
  }
  tn__scratch_unsettle(&base->scratch, base->file.entries[call->signature].subgraph);
  TN_TRY(reshape_or_rebuild(base, call, room, error));
  *admitted = before + more;
  base->most_scratch = scratch > base->most_scratch ? scratch : base->most_scratch;
  return TN_OK;
}

/* It writes all of its workspace and tables, but little of a transposed convolution's. */
void tn__tflite_begin_filling(const tn_tflite_base *base) {
  if (base->scratch.workspace && !base->file.may_transpose) {
    tn__heap_begin_filling();
  }
}

tfl_delegate *tn__tflite_take_xnnpack(tn_tflite_base *base, tfl_delegate *xnnpack,
                                      xnn_members *members, const void *pool) {
  if (members) {
    members->options.provider = &base->weights.provider;
    base->scratch.workspace = tn__xnnpack_workspace(members, pool);
  }
  tn__tflite_begin_filling(base);
  return tn__stages_delegate(&base->stages, xnnpack, members ? &base->weights : NULL);
}

void tn__tflite_end_load(tn_tflite_base *base) {
  base->weights.loaded = true;
  if (base->built && base->inspector.delegated == 0) {
    tn__weights_drop(&base->weights); /* of a try that failed */
  }
  tell_ledger(base);
}

tn_status tn__tflite_end_build(tn_tflite_base *base, tn_status status, tn_error *error) {
  tn__heap_end_filling();
  if (base->weights.prepared.data) { /* a run reads little of it */
    tn__pages_unload(base->file.bytes.data, base->file.bytes.bytes);
  }
  bool refused = base->weights.refused;
  base->weights.refused = false;
  return refused ? tn__no_memory(error) : status;
}

void tn__tflite_end_run(tn_tflite_base *base, const tn_call *call, bool succeeded) {
  size_t subgraph = base->file.entries[call->signature].subgraph;
  base->has_drawn = base->file.draws;
  if (!succeeded) {
    tn__scratch_unsettle(&base->scratch, subgraph);
  } else if (!base->scratch.arenas[subgraph].settled) {
    tn__scratch_note_run(&base->scratch, subgraph);
    tell_ledger(base);
  }
}

void tn__tflite_trim(void *instance) {
  tn_tflite_base *base = instance;
  if (base->state_written || (base->has_drawn && base->built)) {
    set_discarded(base, tn__scratch_discard(&base->scratch));
    return;
  }
  uint64_t now = tn__ledger_now(base->ledger, TN_WEIGHTS);
  base->untrimmed = now > base->untrimmed ? now : base->untrimmed;
  base->steps->drop(base);
  if (!base->weights.inherited) {
    tn__weights_drop(&base->weights);
  }
  base->most_scratch = 0;
  tell_ledger(base);
}

bool tn__tflite_adopt(tn_tflite_base *base, bool usable) {
  if (!usable) {
    base->steps->drop(base);
  }
  base->weights.inherited = base->weights.own_count > 0;
  return true;
}

void tn__tflite_close(tn_tflite_base *base) {
  tn__weights_drop(&base->weights);
  tn__stages_free(&base->stages);
  tn__arena_free(&base->file.arena);
}
