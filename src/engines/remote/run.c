/* A RUN is: its number; the signature's key; the timeout; where the free part of the stage starts;
 * the settings; each of the call's inputs, if given; and each output's position, and the tensor to
 * fill, if any.
 * The answer says of each input and output whether it was copied, and has the other outputs. */
#include <string.h>

#include "engines/remote/worker.h"

/* Where the worker puts small outputs. It is resident only as far as it is used. */
enum { SPARE_BYTES = 1 << 20 };

static bool is_shared(const tn_datum *tensor) { return tensor->flags & TN_TENSOR_SHARED; }

static size_t stage_needed(const tn_datum *value) {
  size_t bytes = 0;
  for (size_t i = 0; value && value->items && i < value->count; i++) {
    bytes += stage_needed(value->items[i]);
  }
  bool staged = value && value->bytes && value->dtype != TN_STRING && !is_shared(value);
  return staged ? tn__staged_bytes(value->bytes) : bytes;
}

static tn_status widen_stage(tn_worker *worker, size_t needed, tn_error *error) {
  if (needed + SPARE_BYTES <= worker->dock.stage.bytes) {
    return TN_OK;
  }
  tn_shared descriptor = tn__shared_new(2 * needed + SPARE_BYTES);
  tn_mapping stage = tn__shared_map(descriptor, TN_VIEW_UNINHERITED);
  tn_status status = stage.data ? tn__worker_send(worker, TN_SAY_STAGE, 0, descriptor, error)
                                : tn__fail(error, TN_NO_MEMORY,
                                           "The system refused %zu bytes of shared memory for the "
                                           "run. Use a smaller input, or close files.",
                                           needed + SPARE_BYTES);
  tn__shared_close(descriptor);
  if (stage.data) {
    tn__dock_set_stage(&worker->dock, stage);
    worker->staged = 0;
  }
  return status;
}

typedef struct {
  tn_worker *worker;
  bool to_fill; /* the tensors are outputs, so their contents do not matter */
  size_t offset;
  uint64_t lent;
  tn_status status;
  tn_error *error;
} departure;

static tn_place place(void *context, const tn_datum *tensor) {
  departure *run = context;
  if (is_shared(tensor)) {
    if (run->status == TN_OK) {
      run->status =
          tn__worker_send(run->worker, TN_SAY_PAGES, run->to_fill, tensor->descriptor, run->error);
    }
    run->lent += tensor->bytes;
    return (tn_place){TN_IN_PAGES, 0};
  }
  tn_place placed = {TN_ON_STAGE, run->offset};
  if (!run->to_fill) {
    memcpy(run->worker->dock.stage.data + placed.offset, tensor->data, tensor->bytes);
  }
  run->offset += tn__staged_bytes(tensor->bytes);
  return placed;
}

static void put_if_any(tn_writer *out, const tn_datum *value, departure *run) {
  tn__put_number(out, value != NULL);
  if (value) {
    tn__put_value(out, value, place, run);
  }
}

static uint64_t timeout_ms(uint64_t deadline) {
  if (deadline == TN_NEVER) {
    return 0;
  }
  uint64_t now = tn__now();
  return 1 + (deadline > now ? (deadline - now) / TN_MS : 0);
}

static void put_run(departure *run, const tn_call *call, size_t staged) {
  tn_writer *out = &run->worker->out;
  tn__wire_begin(out, TN_SAY_RUN);
  tn__put_number(out, ++run->worker->runs);
  tn__put_text(out, call->signature_key);
  tn__put_number(out, timeout_ms(call->deadline));
  tn__put_number(out, staged);
  tn__put_number(out, call->setting_count);
  tn__put_number(out, call->output_count);
  tn__put_number(out, call->input_count);
  for (size_t i = 0; i < call->setting_count; i++) {
    tn__put_text(out, call->settings[i].key);
    tn__put_text(out, call->settings[i].value);
  }
  for (size_t i = 0; i < call->input_count; i++) {
    put_if_any(out, call->inputs[i].value, run);
  }
  run->to_fill = true;
  for (size_t i = 0; i < call->output_count; i++) {
    tn__put_number(out, call->outputs[i].index);
    put_if_any(out, call->outputs[i].into, run);
  }
}

tn_status tn__get_results(tn_reader *in, tn_dock *dock, tn_call *call, tn_error *error) {
  size_t offset = 0;
  for (size_t i = 0; i < call->input_count; i++) {
    tn_feed *feed = &call->inputs[i];
    feed->copied = tn__get_number(in, true) || (feed->value && !is_shared(feed->value));
    offset += stage_needed(feed->value);
  }
  for (size_t i = 0; i < call->output_count; i++) {
    tn_fetch *fetch = &call->outputs[i];
    fetch->copied = tn__get_number(in, true) || !fetch->into || !is_shared(fetch->into);
    if (!fetch->into) {
      TN_TRY(tn__get_value(in, dock, &fetch->result, error));
      continue;
    }
    if (stage_needed(fetch->into)) {
      memcpy(fetch->into->data, dock->stage.data + offset, fetch->into->bytes);
    }
    offset += stage_needed(fetch->into);
    fetch->result = tn__datum_retain(fetch->into);
  }
  return in->malformed || in->left ? tn__garbled(error) : TN_OK;
}

tn_status tn__remote_run(tn_worker *worker, tn_call *call, tn_error *error) {
  TN_TRY(tn__stop_error(call->stop, error));
  size_t staged = 0;
  for (size_t i = 0; i < call->input_count; i++) {
    staged += stage_needed(call->inputs[i].value);
  }
  for (size_t i = 0; i < call->output_count; i++) {
    staged += stage_needed(call->outputs[i].into);
  }
  tn__worker_begin(worker, call->stop);
  TN_TRY(widen_stage(worker, staged, error));
  worker->staged = staged > worker->staged ? staged : worker->staged;
  departure run = {.worker = worker, .error = error};
  put_run(&run, call, staged);
  if (worker->out.failed && run.lent) {
    tn__child_end(&worker->child); /* which would take these pages for the next run's */
  }
  tn_reader results;
  tn_status status = run.status == TN_OK ? tn__worker_ask(worker, &results, error) : run.status;
  status = status == TN_OK ? tn__get_results(&results, &worker->dock, call, error) : status;
  return tn__worker_finish(worker, status, run.lent, error);
}
