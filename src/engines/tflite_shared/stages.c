#include "engines/tflite_shared/stages.h"

/* In multiplications: about a fifth of a second on one core. */
#define STAGE_WORK 8e9

static size_t mark_ends(const double *work, size_t count, bool *ends) {
  size_t cuts = 0;
  double stage = 0;
  for (size_t i = 0; i < count; i++) {
    if (stage > STAGE_WORK / 8 && stage + work[i] > STAGE_WORK) {
      ends[i - 1] = true;
      cuts++;
      stage = 0;
    }
    stage += work[i];
  }
  return cuts;
}

tn_status tn__stages_plan(tn_stages *stages, size_t signature, const tn_feed *inputs, bool *changed,
                          tn_error *error) {
  const tn_tflite_file *file = stages->file;
  /* State could not outlive a new interpreter. For the other, see tfl_any_registration. */
  if (file->stateful || sizeof(void *) < 8) {
    return TN_OK;
  }
  double *work = NULL;
  tn_stage_plan plan = {0};
  TN_TRY(tn__tflite_work(file, signature, inputs, &work, &plan.operator_count, error));
  plan.ends = tn__alloc(plan.operator_count, sizeof *plan.ends);
  plan.cuts = plan.ends ? mark_ends(work, plan.operator_count, plan.ends) : 0;
  tn__free(work);
  if (plan.cuts > 0 && !stages->plans) {
    stages->plans = tn__alloc(file->subgraph_count, sizeof *stages->plans);
  }
  bool failed = !plan.ends || (plan.cuts > 0 && !stages->plans);
  tn_stage_plan *kept = stages->plans ? &stages->plans[file->entries[signature].subgraph] : NULL;
  if (kept && plan.cuts > 2 * kept->cuts) {
    tn__free(kept->ends);
    *kept = plan;
    *changed = true;
    return TN_OK;
  }
  tn__free(plan.ends);
  return failed ? tn__no_memory(error) : TN_OK;
}

/* The call below carries nothing of ours. */
static _Thread_local struct {
  const tn_stage_plan *plan;
  tn_weights *weights;
  tfl_replace_nodes replace;
} current;

static bool ends_between(const tn_stage_plan *plan, int node, int next) {
  for (int i = node; i < next && (size_t)i < plan->operator_count; i++) {
    if (plan->ends[i]) {
      return true;
    }
  }
  return false;
}

/* XNNPACK lists its nodes in order, and a node's number is its operator's in the file. The address
 * sanitizer is kept out because `kernel` is longer than what the caller passed. */
__attribute__((no_sanitize("address"))) static tfl_status replace_in_stages(
    tfl_context *context, tfl_any_registration kernel, const tfl_ints *nodes,
    tfl_delegate *delegate) {
  tfl_ints *stage = tn__alloc(1, sizeof *stage + (size_t)nodes->size * sizeof *nodes->data);
  tfl_status status = stage ? TFL_OK : TFL_ERROR;
  for (int i = 0; status == TFL_OK && i < nodes->size; i++) {
    stage->data[stage->size++] = nodes->data[i];
    if (i + 1 == nodes->size || ends_between(current.plan, nodes->data[i], nodes->data[i + 1])) {
      if (current.weights) {
        tn__weights_expect(current.weights, stage);
      }
      status = current.replace(context, kernel, stage, delegate);
      stage->size = 0;
    }
  }
  tn__free(stage);
  return status;
}

static size_t subgraph_of(const tn_stages *stages, tfl_context *context) {
  for (size_t i = 0; i < stages->file->subgraph_count; i++) {
    tfl_context *candidate = NULL;
    if (context->acquire_subgraph(context, (int)i, &candidate) == TFL_OK) {
      context->release_subgraph(context, (int)i);
    }
    if (candidate == context) {
      return i;
    }
  }
  return SIZE_MAX;
}

static tfl_status prepare(tfl_context *context, tfl_delegate *in_stages) {
  static const tn_stage_plan whole;
  const tn_stages *stages = in_stages->data;
  size_t subgraph = subgraph_of(stages, context);
  current.plan = stages->plans && subgraph != SIZE_MAX ? &stages->plans[subgraph] : &whole;
  current.weights = subgraph != SIZE_MAX ? stages->weights : NULL;
  current.replace = context->replace_nodes;
  context->replace_nodes = replace_in_stages;
  if (current.weights) {
    tn__weights_enter(current.weights, subgraph, context);
  }
  tfl_status status = stages->xnnpack->prepare(context, stages->xnnpack);
  if (stages->weights) {
    tn__weights_leave(stages->weights);
  }
  context->replace_nodes = current.replace;
  return status;
}

tfl_delegate *tn__stages_delegate(tn_stages *stages, tfl_delegate *xnnpack, tn_weights *weights) {
  if (!(stages->plans || weights) || !xnnpack->prepare) {
    return xnnpack;
  }
  stages->weights = weights;
  stages->xnnpack = xnnpack;
  stages->in_stages = (tfl_delegate){.data = stages, .prepare = prepare, .flags = xnnpack->flags};
  return &stages->in_stages;
}

void tn__stages_free(tn_stages *stages) {
  for (size_t i = 0; stages->plans && i < stages->file->subgraph_count; i++) {
    tn__free(stages->plans[i].ends);
  }
  tn__free(stages->plans);
}
