/* The other side of src/engines/remote/run.c. */
#include "worker.h"

/* The part of the stage that this run has not used. */
static tn_mapping spare;

/* An engine writes a small output straight onto the stage, from where the host copies it. */
static void *lend_spare(size_t bytes) {
  size_t taken = tn__staged_bytes(bytes);
  if (bytes >= TN_OWN_PAGES_FROM || taken > spare.bytes) {
    return NULL;
  }
  spare.data += taken;
  spare.bytes -= taken;
  return spare.data - taken;
}

/* A large output is copied to memory that the host then keeps as its own. */
static tn_place place(void *context, const tn_datum *tensor) {
  const tn_mapping *stage = context;
  uintptr_t offset = (uintptr_t)tensor->data - (uintptr_t)stage->data;
  if (offset < stage->bytes) {
    return (tn_place){TN_ON_STAGE, offset};
  }
  tn_shared descriptor =
      tensor->bytes < TN_OWN_PAGES_FROM
          ? TN_NO_SHARED
          : tn__shared_frozen(tensor->data, tensor->bytes, tensor->bytes + TN_PADDING);
  if (descriptor == TN_NO_SHARED) {
    return (tn_place){TN_IN_MESSAGE, 0};
  }
  tn__host_send((uint64_t[]){TN_SAY_PAGES, 0}, TN_HEADER_BYTES, descriptor);
  tn__shared_close(descriptor);
  return (tn_place){TN_IN_PAGES, 0};
}

static tn_status get_if_any(tn_reader *in, tn_dock *dock, tn_value *value, tn_error *error) {
  if (tn__get_number(in, true)) {
    tn_datum *datum = NULL;
    TN_TRY(tn__get_value(in, dock, &datum, error));
    *value = tn__datum_hand_over(datum);
  }
  return TN_OK;
}

/* A run's lists, in one block. */
typedef struct {
  tn_run run;
  const tn_signature *signature;
  tn_setting *settings;
  bool *filled; /* for each output: the host gave its tensor */
} order;

static tn_status get_values(tn_reader *in, tn_dock *dock, order *asked, tn_error *error) {
  const tn_run *run = &asked->run;
  for (size_t i = 0; i < run->setting_count; i++) {
    asked->settings[i].key = tn__get_text(in);
    asked->settings[i].value = tn__get_text(in);
  }
  for (size_t i = 0; i < run->input_count; i++) {
    size_t inputs = asked->signature->input_count;
    run->inputs[i].name = i < inputs ? NULL : asked->signature->weights[i - inputs]->name;
    TN_TRY(get_if_any(in, dock, &run->inputs[i].value, error));
  }
  for (size_t i = 0; i < run->output_count; i++) {
    size_t index = tn__get_number(in, asked->signature->output_count - 1);
    /* By position where that will do, as two outputs may have one name. */
    run->outputs[i].name = index == i ? NULL : asked->signature->outputs[index]->name;
    TN_TRY(get_if_any(in, dock, &run->outputs[i].value, error));
    asked->filled[i] = run->outputs[i].value.id != 0;
  }
  return in->malformed ? tn__garbled(error) : TN_OK;
}

static void put_results(tn_service *service, const order *asked) {
  const tn_run *run = &asked->run;
  for (size_t i = 0; i < run->input_count; i++) {
    tn__put_number(&service->answer, run->inputs[i].copied);
  }
  for (size_t i = 0; i < run->output_count; i++) {
    tn__put_number(&service->answer, run->outputs[i].copied);
    if (!asked->filled[i]) {
      tn_datum *output = tn__datum_pin(run->outputs[i].value);
      tn__put_value(&service->answer, output, place, &service->dock.stage);
      tn__datum_release(output);
    }
  }
}

static tn_status perform(tn_service *service, uint64_t number, order *asked, tn_error *error) {
  TN_TRY(tn_token_create(&asked->run.token, error));
  tn__host_may_cancel(number, asked->run.token);
  tn_status status = tn_model_run(service->model, &asked->run, error);
  tn__host_may_cancel(number, (tn_token){0});
  tn_token_release(asked->run.token);
  if (status == TN_OK) {
    put_results(service, asked);
  }
  return status;
}

tn_status tn__serve_run(tn_service *service, tn_reader *request, tn_error *error) {
  const tn_info *info = service->info;
  tn_mapping stage = service->dock.stage;
  if (!stage.data || service->dock.pages.failed) {
    return tn__no_memory(error);
  }
  uint64_t number = tn__get_number(request, UINT64_MAX);
  order asked = {0};
  TN_TRY(tn_info_signature(info, tn__get_text(request), &asked.signature, error));
  tn_run *run = &asked.run;
  *run = (tn_run){
      .size = sizeof *run,
      .signature = asked.signature == info->default_signature ? NULL : asked.signature->key};
  run->timeout_ms = tn__get_number(request, UINT64_MAX);
  size_t staged = tn__get_number(request, stage.bytes);
  spare = (tn_mapping){stage.data + staged, stage.bytes - staged};
  tn__fetch_into(lend_spare);
  run->setting_count = tn__get_count(request);
  run->output_count = tn__get_number(request, asked.signature->output_count);
  run->input_count =
      tn__get_number(request, asked.signature->input_count + asked.signature->weight_count);

  size_t values = run->input_count + run->output_count;
  tn_io *block = tn__alloc(values + run->setting_count, sizeof *block + sizeof(bool));
  if (!block) {
    return tn__no_memory(error);
  }
  run->inputs = block;
  run->outputs = block + run->input_count;
  run->settings = asked.settings = (tn_setting *)(block + values);
  asked.filled = (bool *)(asked.settings + run->setting_count);
  tn_status status = get_values(request, &service->dock, &asked, error);
  status = status == TN_OK ? perform(service, number, &asked, error) : status;
  for (size_t i = 0; i < values; i++) {
    tn_value_release(block[i].value);
  }
  tn__free(block);
  return status;
}
