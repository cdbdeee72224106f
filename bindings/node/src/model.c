#include "model.h"

#include <stdlib.h>

#include "describe.h"
#include "runtime.h"

/* What even an empty model costs in engine objects that the core's figures do not see. */
enum { MODEL_OVERHEAD = 128 * 1024 };

/* ---- Handles ---- */

static void report(napi_env env, handle *held, int64_t size) {
  int64_t change = size - held->reported;
  int64_t total = 0;
  held->reported = size;
  if (change) {
    napi_adjust_external_memory(env, change, &total);
  }
}

/* Tells the collector what the model holds now, and says whether it is alive. */
static bool handle_report(napi_env env, handle *held) {
  tn_memory memory = {.size = sizeof memory};
  if (tn_model_memory(held->model, &memory, NULL) == TN_OK) {
    report(env, held, MODEL_OVERHEAD + (int64_t)memory.total.now);
    return true;
  }
  report(env, held, 0);
  tn_free(held->info);
  held->info = NULL;
  return false;
}

static void finalize(napi_env env, void *data, void *hint) {
  (void)hint;
  handle *held = data;
  tn_model_release(held->model);
  report(env, held, 0);
  tn_free(held->info);
  free(held);
}

/* Takes over one hold on the model, even when it fails. */
static napi_value make_handle(call *c, tn_model model) {
  napi_value value = NULL;
  handle *held = calloc(1, sizeof *held);
  if (held && call_check(c, napi_create_external(c->env, held, finalize, NULL, &value))) {
    held->model = model;
    handle_report(c->env, held);
    return value;
  }
  call_fail(c, TN_NO_MEMORY, "Out of memory");
  tn_model_release(model);
  free(held);
  return NULL;
}

handle *take_handle(call *c) {
  void *held = NULL;
  return call_check(c, napi_get_value_external(c->env, take(c), &held)) ? held : NULL;
}

static const tn_info *info_of(call *c, handle *held) {
  if (held && !held->info) {
    tn_model_info(held->model, &held->info, &c->error);
  }
  return held ? held->info : NULL;
}

const tn_signature *take_signature(call *c, handle *held) {
  const tn_info *info = info_of(c, held);
  size_t position = (size_t)take_integer(c);
  if (!info || position >= info->signature_count) {
    call_fail(c, TN_INVALID_ARGUMENT, "There is no such signature");
    return NULL;
  }
  return info->signatures[position];
}

napi_value model_attach(call *c) {
  tn_model model = {take_id(c)};
  return call_ok(c) && tn_model_retain(model, &c->error) == TN_OK ? make_handle(c, model) : NULL;
}

napi_value model_id(call *c) {
  const handle *held = take_handle(c);
  return held ? make_id(c, held->model.id) : NULL;
}

napi_value model_refresh(call *c) {
  handle *held = take_handle(c);
  return make_bool(c, held && handle_report(c->env, held));
}

/* JavaScript names weights by position, so both sides must change over to the same snapshot. */
napi_value model_renew(call *c) {
  handle *held = take_handle(c);
  uint64_t version = held ? tn_model_version(held->model) : 0;
  if (!held || (version && version == held->version)) {
    return NULL;
  }
  tn_free(held->info);
  held->info = NULL;
  const tn_info *info = info_of(c, held);
  napi_value description = info ? make_description(c, info) : NULL;
  held->version = call_ok(c) ? version : 0;
  return description;
}

/* ---- Loading ---- */

static napi_value loaded(call *c, outcome *done) {
  tn_model model = done->model;
  done->model = (tn_model){0};
  return make_handle(c, model);
}

static bytes take_bytes(call *c) {
  napi_value array = take(c);
  if (type_of(c, array) == napi_undefined) {
    return (bytes){0};
  }
  bytes given = bytes_of(c, array);
  /* Empty is still given, and the core has the words for that. */
  return given.data ? given : (bytes){"", 0};
}

napi_value model_load(call *c) {
  int64_t number = take_integer(c);
  tn_load_options options = {.size = sizeof options};
  options.path = take_text(c);
  bytes content = take_bytes(c);
  options.bytes = (tn_buffer){.data = content.data, .bytes = content.length};
  bytes recipe = take_bytes(c);
  options.recipe = recipe.data;
  options.recipe_bytes = recipe.length;
  options.folder = take_text(c);
  options.name = take_text(c);
  options.engine = take_text(c);
  options.engine_library = take_text(c);
  options.settings = take_settings(c, &options.setting_count);
  options.threads = (uint32_t)take_amount(c, TN_AMOUNT_THREADS, "threads");
  options.order = (tn_order)take_integer(c);
  options.flags = (uint32_t)take_integer(c);
  options.memory_cap = (uint64_t)take_amount(c, TN_AMOUNT_BYTES, "memoryCap");
  options.idle_ms = take_duration(c, "idleTimeout");
  options.cache = (tn_cache)take_integer(c);
  options.cache_folder = take_text(c);

  options.delegate_count = c->args.left / 3;
  tn_delegate *delegates = call_alloc(c, options.delegate_count, sizeof *delegates);
  for (size_t i = 0; delegates && i < options.delegate_count; i++) {
    delegates[i].name = take_text(c);
    delegates[i].required = take_integer(c) != 0;
    delegates[i].settings = take_settings(c, &delegates[i].setting_count);
  }
  options.delegates = delegates;

  if (call_ok(c)) {
    tn_token_create(&options.token, &c->error);
  }
  napi_value token = make_id(c, options.token.id);
  job *loading =
      job_create(c, number, (job_plan){.convert = loaded, .loads = true, .token = options.token});
  if (loading) {
    tn_model_submit_load(&options, job_complete, loading, &c->error);
    job_submitted(c, loading);
  }
  return token;
}

/* ---- Steering ---- */

napi_value model_act(call *c) {
  int64_t number = take_integer(c);
  tn_model model = {take_id(c)};
  tn_action action = (tn_action)take_integer(c);
  uint32_t flags = (uint32_t)take_integer(c);
  if (number == 0) {
    tn_model_act(model, action, flags, &c->error);
    return NULL;
  }
  job *acting = job_create(c, number, (job_plan){0});
  if (acting) {
    tn_model_submit_action(model, action, flags, job_complete, acting, &c->error);
    job_submitted(c, acting);
  }
  return NULL;
}

/* ---- Asking ---- */

napi_value model_find_signature(call *c) {
  const tn_info *info = info_of(c, take_handle(c));
  const char *key = take_text(c);
  const tn_signature *found = NULL;
  if (!info || !call_ok(c) || tn_info_signature(info, key, &found, &c->error) != TN_OK) {
    return NULL;
  }
  size_t position = 0;
  while (position < info->signature_count && info->signatures[position] != found) {
    position++;
  }
  return make_number(c, (double)position);
}

napi_value model_find(call *c) {
  const tn_signature *signature = take_signature(c, take_handle(c));
  bool output = take_integer(c) != 0;
  const char *name = take_text(c);
  size_t position = 0;
  if (call_ok(c)) {
    tn_signature_find(signature, output, name, &position, &c->error);
  }
  return make_number(c, (double)position);
}

napi_value model_recipe(call *c) {
  void *recipe = NULL;
  size_t length = 0;
  tn_model_recipe((tn_model){take_id(c)}, &recipe, &length, &c->error);
  napi_value result = make_buffer(c, recipe, length);
  tn_free(recipe);
  return result;
}

napi_value model_read_packed(call *c) {
  tn_model model = {take_id(c)};
  const char *name = take_text(c);
  void *data = NULL;
  size_t length = 0;
  if (call_ok(c)) {
    tn_model_read_packed(model, name, &data, &length, &c->error);
  }
  napi_value result = make_buffer(c, data, length);
  tn_free(data);
  return result;
}

napi_value model_end_profiling(call *c) {
  char *path = NULL;
  tn_model_end_profiling((tn_model){take_id(c)}, &path, &c->error);
  napi_value result = make_text(c, path);
  tn_free(path);
  return result;
}
