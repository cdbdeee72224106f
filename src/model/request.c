#include "model/request.h"

#include <stdio.h>
#include <string.h>

#include "engines/registry.h"

typedef struct {
  char text[320];
} phrase;

static phrase phrase_for(const tn_datum *value) {
  static const char *const kinds[] = {"", "a sequence", "a map", "an empty optional"};
  phrase out;
  if (value->kind == TN_KIND_TENSOR) {
    snprintf(out.text, sizeof out.text, "%s %s", tn_dtype_name(value->dtype),
             tn__shape_text((int32_t)value->rank, value->shape).text);
  } else {
    snprintf(out.text, sizeof out.text, "%s", kinds[value->kind]);
  }
  return out;
}

static phrase phrase_needed(const tn_spec *spec) {
  phrase out;
  bool shaped = spec->kind == TN_KIND_TENSOR;
  snprintf(out.text, sizeof out.text, "%s%s%s", spec->type, shaped ? " " : "",
           shaped ? tn__shape_text(spec->rank, spec->shape).text : "");
  return out;
}

/* Its message lacks the start, which says whose value it is. */
static tn_status check_value(const tn_description *rules, const tn_spec *spec, bool is_item,
                             const tn_datum *value, tn_error *error) {
  bool right_dtype =
      spec->kind == TN_KIND_TENSOR && value->kind == TN_KIND_TENSOR && spec->dtype == value->dtype;
  if (right_dtype && (tn__shape_fits(spec->rank, spec->shape, value) || rules->any_input_shape ||
                      (rules->any_scalar_or_item_shape && (is_item || spec->rank == 0)))) {
    return TN_OK;
  }
  if (value->kind == TN_KIND_NONE && spec->optional) {
    return TN_OK;
  }
  if (spec->kind == TN_KIND_SEQUENCE && value->kind == TN_KIND_SEQUENCE) {
    for (size_t i = 0; spec->item && i < value->count; i++) {
      if (check_value(rules, spec->item, true, value->items[i], error) != TN_OK) {
        return tn__fail(error, TN_INVALID_ARGUMENT, "at item %zu %s", i,
                        error ? error->message : "");
      }
    }
    return TN_OK;
  }
  if (spec->kind == TN_KIND_MAP && value->kind == TN_KIND_MAP) {
    tn_dtype values = value->items[1]->dtype;
    if (value->dtype == spec->dtype && (!spec->item || values == spec->item->dtype)) {
      return TN_OK;
    }
    return tn__fail(error, TN_INVALID_ARGUMENT, "was given map<%s,%s>, but needs %s.",
                    tn_dtype_name(value->dtype), tn_dtype_name(values), spec->type);
  }
  const char *advice = right_dtype && rules->shape_advice ? rules->shape_advice : "";
  return tn__fail(error, TN_INVALID_ARGUMENT, "was given %s, but needs %s.%s%s",
                  phrase_for(value).text, phrase_needed(spec).text, *advice ? " " : "", advice);
}

static uint64_t bytes_in(const tn_datum *value) {
  uint64_t bytes = value->bytes;
  for (size_t i = 0; value->items && i < value->count; i++) {
    bytes += bytes_in(value->items[i]);
  }
  return bytes;
}

static bool overlaps(const tn_datum *tensor, const tn_datum *other) {
  if (!other) {
    return false;
  }
  for (size_t i = 0; other->items && i < other->count; i++) {
    if (overlaps(tensor, other->items[i])) {
      return true;
    }
  }
  uintptr_t start = (uintptr_t)tensor->data;
  uintptr_t other_start = (uintptr_t)other->data;
  return tensor->bytes && other->bytes && start < other_start + other->bytes &&
         other_start < start + tensor->bytes;
}

static tn_status find_spec(const tn_signature *signature, bool output, const char *name,
                           size_t position, const tn_spec **spec, tn_error *error) {
  const tn_spec *const *specs = output ? signature->outputs : signature->inputs;
  size_t count = output ? signature->output_count : signature->input_count;
  if (name && (position >= count || strcmp(name, specs[position]->name) != 0)) {
    if (!output) {
      return tn_signature_input(signature, name, spec, error);
    }
    TN_TRY(tn_signature_find(signature, output, name, &position, error));
  } else if (position >= count) {
    tn__error_set(error, TN_INVALID_ARGUMENT,
                  "Too many %s were given. The model has %zu: ", output ? "outputs" : "inputs",
                  count);
    tn__error_add_names(error, specs, count);
    return TN_INVALID_ARGUMENT;
  }
  *spec = specs[position];
  return TN_OK;
}

static tn_status pin_checked(const tn_request *request, const char *side, const tn_spec *spec,
                             tn_value handle, tn_datum **value, tn_error *error) {
  *value = tn__datum_pin(handle);
  if (!*value) {
    return tn__fail(error, TN_DISPOSED, "%s \"%s\": Tensor was disposed!", side, spec->name);
  }
  if (check_value(request->description, spec, false, *value, error) != TN_OK) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "%s \"%s\" %s", side, spec->name,
                    error ? error->message : "");
  }
  return TN_OK;
}

static tn_status bind_inputs(tn_request *request, const tn_run *run, tn_error *error) {
  const tn_signature *signature = &request->signature->ordered;
  const tn_spec *raw = request->signature->raw->inputs;
  tn_feed *feeds = request->call.inputs;
  for (size_t i = 0; i < run->input_count; i++) {
    const tn_spec *spec = NULL;
    TN_TRY(find_spec(signature, false, run->inputs[i].name, i, &spec, error));
    size_t index = request->feed_of[i] = (size_t)(spec - raw);
    if (feeds[index].value) {
      return tn__fail(error, TN_INVALID_ARGUMENT, "Input \"%s\" was given twice.", spec->name);
    }
    if (run->inputs[i].value.id) {
      TN_TRY(pin_checked(request, "Input", spec, run->inputs[i].value, &feeds[index].value, error));
      request->input_bytes += bytes_in(feeds[index].value);
    }
  }
  for (size_t i = 0; i < signature->input_count; i++) {
    const tn_spec *spec = signature->inputs[i];
    if (!feeds[spec - raw].value && !spec->optional) {
      return tn__fail(error, TN_INVALID_ARGUMENT, "Input \"%s\" is missing. It needs %s.",
                      spec->name, phrase_needed(spec).text);
    }
  }
  for (size_t i = 0; i < run->input_count; i++) {
    tn_feed *feed = &feeds[request->feed_of[i]];
    if (feed->value && feed->value->kind == TN_KIND_NONE) {
      tn__datum_release(feed->value);
      feed->value = NULL;
    }
  }
  return TN_OK;
}

/* For the last of the call's outputs. */
static tn_status check_destination(const tn_call *call, const tn_spec *spec, tn_error *error) {
  const tn_datum *into = call->outputs[call->output_count - 1].into;
  const char *problem = NULL;
  if (into->kind != TN_KIND_TENSOR || into->dtype == TN_STRING) {
    problem = "only a tensor of numbers or bool can be filled in";
  } else if (into->flags & TN_TENSOR_READ_ONLY) {
    problem = "it is read-only";
  }
  for (size_t i = 0; i < call->input_count; i++) {
    problem = overlaps(into, call->inputs[i].value) ? "it shares memory with an input" : problem;
  }
  for (size_t i = 0; i + 1 < call->output_count; i++) {
    problem = overlaps(into, call->outputs[i].into) ? "another output has that memory" : problem;
  }
  return problem ? tn__fail(error, TN_INVALID_ARGUMENT,
                            "Output \"%s\" cannot go into the value given for it: %s. Give another "
                            "tensor, or none.",
                            spec->name, problem)
                 : TN_OK;
}

static tn_status bind_outputs(tn_request *request, const tn_run *run, tn_error *error) {
  tn_call *call = &request->call;
  for (size_t i = 0; i < run->output_count; i++) {
    const tn_spec *spec = NULL;
    TN_TRY(find_spec(&request->signature->ordered, true, run->outputs[i].name, i, &spec, error));
    size_t index = (size_t)(spec - request->signature->raw->outputs);
    for (size_t earlier = 0; earlier < i; earlier++) {
      if (call->outputs[earlier].index == index) {
        return tn__fail(error, TN_INVALID_ARGUMENT, "Output \"%s\" was asked for twice.",
                        spec->name);
      }
    }
    tn_fetch *fetch = &call->outputs[call->output_count++];
    *fetch = (tn_fetch){.index = index};
    if (!run->outputs[i].value.id) {
      continue;
    }
    /* Files often declare outputs of the wrong size, so the shape is checked after the run: unless
     * the run would have changed the state by then. */
    tn_spec checked = *spec;
    checked.rank = request->description->stateful ? spec->rank : -1;
    TN_TRY(pin_checked(request, "Output", &checked, run->outputs[i].value, &fetch->into, error));
    TN_TRY(check_destination(call, spec, error));
  }
  return TN_OK;
}

/* A model may list hundreds of weights, which cost a run nothing unless it names one. */
static size_t count_feeds(const tn_signature *signature, const tn_run *run) {
  for (size_t i = 0, position; signature->weight_count && i < run->input_count; i++) {
    const char *name = run->inputs[i].name;
    if (name && tn_signature_find(signature, false, name, &position, NULL) != TN_OK) {
      return signature->input_count + signature->weight_count;
    }
  }
  return signature->input_count;
}

static tn_status make_room(tn_request *request, const tn_run *run, tn_error *error) {
  size_t feeds = count_feeds(&request->signature->ordered, run);
  size_t most = feeds > run->input_count ? feeds : run->input_count;
  most = most > run->output_count ? most : run->output_count;
  request->call.inputs = request->feeds;
  request->call.outputs = request->fetches;
  request->feed_of = request->indices;
  if (most > TN_USUAL_COUNT) {
    request->spill = tn__alloc(most, sizeof(tn_feed) + sizeof(tn_fetch) + sizeof(size_t));
    if (!request->spill) {
      return tn__no_memory(error);
    }
    request->call.inputs = request->spill;
    request->call.outputs = (tn_fetch *)(request->call.inputs + most);
    request->feed_of = (size_t *)(request->call.outputs + most);
  }
  for (size_t i = 0; i < feeds; i++) {
    request->call.inputs[i] = (tn_feed){0};
  }
  request->call.input_count = feeds;
  return TN_OK;
}

tn_status tn__request_begin(tn_request *request, const tn_info *info,
                            const tn_description *description, const tn_run *run, tn_error *error) {
  request->call = (tn_call){.settings = run->settings, .setting_count = run->setting_count};
  request->description = description;
  request->input_bytes = 0;
  request->spill = NULL;
  if ((run->input_count && !run->inputs) || (run->output_count && !run->outputs)) {
    return tn__missing(error, "inputs` or `outputs");
  }
  const tn_signature *signature = NULL;
  TN_TRY(tn_info_signature(info, run->signature, &signature, error));
  request->signature = (const tn_ordered_signature *)signature;
  request->call.signature = (size_t)(request->signature->raw - description->signatures);
  request->call.signature_key = signature->key;
  if (run->setting_count) {
    TN_TRY(tn__settings_check(run->settings, run->setting_count, error));
  }
  TN_TRY(make_room(request, run, error));
  TN_TRY(bind_inputs(request, run, error));
  return bind_outputs(request, run, error);
}

static tn_status check_results(const tn_request *request, tn_error *error) {
  for (size_t i = 0; i < request->call.output_count; i++) {
    const tn_fetch *fetch = &request->call.outputs[i];
    const tn_datum *into = fetch->into;
    const char *name = request->signature->raw->outputs[fetch->index].name;
    if (!fetch->result) {
      return tn__fail(error, TN_ENGINE_FAILED, "The engine gave no value for output \"%s\".", name);
    }
    if (into && into != fetch->result &&
        !tn__tensor_is(fetch->result, into->dtype, into->rank, into->shape)) {
      return tn__fail(error, TN_INVALID_ARGUMENT, "Output \"%s\" was given %s, but needs %s.", name,
                      phrase_for(into).text, phrase_for(fetch->result).text);
    }
  }
  return TN_OK;
}

tn_status tn__request_deliver(tn_request *request, const tn_run *run, tn_ledger *ledger,
                              tn_error *error) {
  TN_TRY(check_results(request, error));
  for (size_t i = 0; i < run->input_count; i++) {
    const tn_feed *feed = &request->call.inputs[request->feed_of[i]];
    run->inputs[i].copied = feed->copied || tn__datum_is_copy(feed->value);
  }
  for (size_t i = 0; i < run->output_count; i++) {
    tn_fetch *fetch = &request->call.outputs[i];
    if (!fetch->into) {
      tn__datum_attribute(fetch->result, ledger);
      run->outputs[i].value = tn__datum_hand_over(fetch->result);
      fetch->result = NULL;
    } else if (fetch->into != fetch->result) {
      memcpy(fetch->into->data, fetch->result->data, fetch->into->bytes);
      fetch->copied = true;
    }
    run->outputs[i].copied = fetch->copied || tn__datum_is_copy(fetch->into);
  }
  return TN_OK;
}

void tn__request_restart(tn_request *request) {
  for (size_t i = 0; i < request->call.output_count; i++) {
    tn_fetch *fetch = &request->call.outputs[i];
    tn__datum_release(fetch->result);
    *fetch = (tn_fetch){.index = fetch->index, .into = fetch->into};
  }
  request->call.needed = 0;
}

void tn__request_end(tn_request *request) {
  for (size_t i = 0; i < request->call.output_count; i++) {
    tn__datum_release(request->call.outputs[i].result);
    tn__datum_release(request->call.outputs[i].into);
  }
  for (size_t i = 0; i < request->call.input_count; i++) {
    tn__datum_release(request->call.inputs[i].value);
  }
  if (request->spill) {
    tn__free(request->spill);
  }
}
