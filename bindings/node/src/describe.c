#include "describe.h"

#define OBJECT(c, ...) make_object((c), (const field[]){__VA_ARGS__, {NULL, NULL}})

static napi_value make_texts(call *c, const char *const *texts, size_t count) {
  napi_value array = make_array(c, NULL, 0);
  for (size_t i = 0; i < count; i++) {
    array_set(c, array, i, make_text(c, texts ? texts[i] : ""));
  }
  return array;
}

static napi_value make_integers(call *c, const int64_t *integers, size_t count) {
  napi_value array = make_array(c, NULL, 0);
  for (size_t i = 0; i < count; i++) {
    array_set(c, array, i, make_number(c, integers ? (double)integers[i] : 0));
  }
  return array;
}

static napi_value make_quantization(call *c, const tn_spec *spec) {
  if (spec->scale_count == 0) {
    return make_null(c);
  }
  napi_value scales = make_array(c, NULL, 0);
  for (size_t i = 0; i < spec->scale_count; i++) {
    array_set(c, scales, i, make_number(c, spec->scales[i]));
  }
  return OBJECT(c, {"scales", scales},
                {"zeroPoints", make_integers(c, spec->zero_points, spec->scale_count)},
                {"dimension", make_number(c, spec->quantized_dimension)});
}

static napi_value make_spec(call *c, const tn_spec *spec) {
  static const char *const kinds[] = {"tensor", "sequence", "map", "none"};
  if (!spec) {
    return make_null(c);
  }
  bool ranked = spec->rank >= 0;
  size_t rank = ranked ? (size_t)spec->rank : 0;
  return OBJECT(c, {"name", make_text(c, spec->name)},
                {"tensorName", make_text(c, spec->tensor_name)}, {"type", make_text(c, spec->type)},
                {"kind", make_text(c, kinds[spec->kind])},
                {"dtype", make_text(c, tn_dtype_name(spec->dtype))},
                {"shape", ranked ? make_integers(c, spec->shape, rank) : make_null(c)},
                {"dimNames", make_texts(c, spec->dim_names, rank)},
                {"optional", make_bool(c, spec->optional)},
                {"quantization", make_quantization(c, spec)}, {"item", make_spec(c, spec->item)});
}

static napi_value make_specs(call *c, const tn_spec *const *specs, size_t count) {
  napi_value array = make_array(c, NULL, 0);
  for (size_t i = 0; i < count; i++) {
    array_set(c, array, i, make_spec(c, specs[i]));
  }
  return array;
}

static napi_value make_signatures(call *c, const tn_info *info) {
  napi_value array = make_array(c, NULL, 0);
  for (size_t i = 0; i < info->signature_count; i++) {
    const tn_signature *signature = info->signatures[i];
    array_set(c, array, i,
              OBJECT(c, {"key", make_text(c, signature->key)},
                     {"inputs", make_specs(c, signature->inputs, signature->input_count)},
                     {"outputs", make_specs(c, signature->outputs, signature->output_count)},
                     {"weights", make_specs(c, signature->weights, signature->weight_count)}));
  }
  return array;
}

static napi_value make_metadata(call *c, const tn_info *info) {
  napi_value array = make_array(c, NULL, 0);
  for (size_t i = 0; i < info->metadata_count; i++) {
    const tn_metadata *item = info->metadata[i];
    array_set(c, array, i,
              OBJECT(c, {"key", make_text(c, item->key)}, {"value", make_string(c, item->value)},
                     {"custom", make_bool(c, item->custom)}));
  }
  return array;
}

static napi_value make_packed_files(call *c, const tn_info *info) {
  napi_value array = make_array(c, NULL, 0);
  for (size_t i = 0; i < info->packed_file_count; i++) {
    const tn_packed_file *file = info->packed_files[i];
    array_set(c, array, i,
              OBJECT(c, {"name", make_text(c, file->name)},
                     {"bytes", make_number(c, (double)file->bytes)}));
  }
  return array;
}

napi_value make_description(call *c, const tn_info *info) {
  return OBJECT(
      c, {"name", make_text(c, info->name)}, {"path", make_text(c, info->path)},
      {"engine", make_text(c, info->engine)}, {"engineVersion", make_text(c, info->engine_version)},
      {"signatures", make_signatures(c, info)}, {"metadata", make_metadata(c, info)},
      {"delegates", make_texts(c, info->delegates, info->delegate_count)},
      {"threads", make_number(c, info->threads)}, {"stateful", make_bool(c, info->stateful)},
      {"isolated", make_bool(c, info->isolated)}, {"packedFiles", make_packed_files(c, info)},
      {"prepared", make_bool(c, info->prepared)}, {"unprepared", make_text(c, info->unprepared)});
}

napi_value describe_model(call *c) {
  tn_info *info = NULL;
  if (tn_model_info((tn_model){take_id(c)}, &info, &c->error) != TN_OK) {
    return NULL;
  }
  napi_value result = make_description(c, info);
  tn_free(info);
  return result;
}

static napi_value make_figure(call *c, tn_figure figure) {
  static const char *const bases[] = {"counted", "estimated", "measured"};
  return OBJECT(c, {"now", make_number(c, (double)figure.now)},
                {"peak", make_number(c, (double)figure.peak)},
                {"basis", make_text(c, bases[figure.basis])});
}

napi_value describe_memory(call *c) {
  static const char *const states[] = {"ready", "suspended", "held"};
  tn_model model = {take_id(c)};
  tn_memory memory = {.size = sizeof memory};
  bool process = model.id == TN_ALL_MODELS_ID;
  if ((process ? tn_process_memory(&memory, &c->error)
               : tn_model_memory(model, &memory, &c->error)) != TN_OK) {
    return NULL;
  }
  field last = process ? (field){"resident", make_figure(c, memory.resident)}
                       : (field){"state", make_text(c, states[memory.state])};
  return OBJECT(
      c, {"total", make_figure(c, memory.total)}, {"weights", make_figure(c, memory.weights)},
      {"scratch", make_figure(c, memory.scratch)}, {"tensors", make_figure(c, memory.tensors)},
      {"shared", make_figure(c, memory.shared)},
      {"limit", memory.limit ? make_number(c, (double)memory.limit) : make_null(c)}, last);
}

napi_value describe_stats(call *c) {
  tn_model model = {take_id(c)};
  tn_stats stats = {.size = sizeof stats};
  if ((model.id == TN_ALL_MODELS_ID ? tn_process_stats(&stats, &c->error)
                                    : tn_model_stats(model, &stats, &c->error)) != TN_OK) {
    return NULL;
  }
  return OBJECT(c, {"runs", make_number(c, (double)stats.runs)},
                {"failures", make_number(c, (double)stats.failures)},
                {"resumes", make_number(c, (double)stats.resumes)},
                {"sheds", make_number(c, (double)stats.sheds)},
                {"reloads", make_number(c, (double)stats.reloads)},
                {"runningMs", make_number(c, (double)stats.running_ns / 1e6)},
                {"waitingMs", make_number(c, (double)stats.waiting_ns / 1e6)});
}

napi_value describe_metrics(call *c) {
  char *text = NULL;
  tn_metrics(&text, &c->error);
  napi_value result = make_text(c, text);
  tn_free(text);
  return result;
}

napi_value describe_engine(call *c) {
  const char *engine = take_text(c);
  const char *library = take_text(c);
  tn_engine_info *info = NULL;
  if (!call_ok(c) || tn_engine_start(engine, library, &info, &c->error) != TN_OK) {
    return NULL;
  }
  napi_value result =
      OBJECT(c, {"name", make_text(c, info->name)}, {"version", make_text(c, info->version)},
             {"library", make_text(c, info->library)},
             {"delegates", make_texts(c, info->delegates, info->delegate_count)});
  tn_free(info);
  return result;
}
