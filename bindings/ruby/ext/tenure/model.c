/* Tenure::Model: one hold on a model, and everything about it but running. */
#include "job.h"

/* What a model is taken to cost beyond its figures: the engine's tables, and its threads. */
enum { MODEL_OVERHEAD = 256 << 10 };

static VALUE model_class;

/* One version's info, held by the object and by each method that is reading it. */
typedef struct tnr_snapshot {
  size_t holders;
  uint64_t version;
  tn_info *info;
} tnr_snapshot;

static void snapshot_release(void *context) {
  tnr_snapshot *snapshot = context;
  if (snapshot && --snapshot->holders == 0) {
    tn_free(snapshot->info);
    ruby_xfree(snapshot);
  }
}

static void model_free(void *context) {
  tnr_model *held = context;
  if (held->model.id) {
    tn_model_release(held->model);
  }
  snapshot_release(held->snapshot);
  tnr_tell_collector(&held->told, 0);
  ruby_xfree(held);
}

static size_t model_size(const void *held) { return sizeof(tnr_model) + ((tnr_model *)held)->told; }

static const rb_data_type_t model_type = {
    .wrap_struct_name = "Tenure::Model",
    .function = {.dfree = model_free, .dsize = model_size},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED,
};

static VALUE allocate(VALUE klass) {
  return rb_data_typed_object_zalloc(klass, sizeof(tnr_model), &model_type);
}

static tnr_model *get(VALUE self) { return rb_check_typeddata(self, &model_type); }

tnr_model *tnr_model_get(VALUE self) { return get(self); }

const tn_info *tnr_model_info(tnr_scope *scope, tnr_model *held) {
  void **slot = tnr_scope_block(scope, snapshot_release);
  uint64_t version = tn_model_version(held->model);
  tnr_snapshot *snapshot = held->snapshot;
  if (!snapshot || snapshot->version != version) {
    *slot = snapshot = ALLOC(tnr_snapshot);
    *snapshot = (tnr_snapshot){.holders = 1, .version = version};
    tn_error error;
    tnr_check(tn_model_info(held->model, &snapshot->info, &error), &error);
    snapshot_release(held->snapshot);
    held->snapshot = snapshot;
    held->quick = false;
  }
  *slot = snapshot;
  snapshot->holders++;
  return snapshot->info;
}

void tnr_model_weigh(tnr_model *held) {
  tn_memory memory = {.size = sizeof memory};
  bool counts = held->loaded_here && tn_model_memory(held->model, &memory, NULL) == TN_OK;
  tnr_tell_collector(&held->told,
                     counts ? MODEL_OVERHEAD + memory.weights.now + memory.scratch.now : 0);
}

/* ---- Loading ---- */

static VALUE option(VALUE options, const char *name) {
  return rb_hash_lookup(options, tnr_symbol(name));
}

static uint64_t number(VALUE options, const char *name) {
  VALUE value = option(options, name);
  return NIL_P(value) ? 0 : NUM2ULL(value);
}

static uint64_t amount(VALUE options, const char *name, tn_amount_kind kind) {
  return (uint64_t)tnr_amount(kind, name, option(options, name));
}

static uint32_t flag(VALUE options, const char *name, uint32_t bit) {
  return RTEST(option(options, name)) ? bit : 0;
}

static const tn_delegate *read_delegates(tnr_scope *scope, VALUE list, size_t *count) {
  *count = NIL_P(list) ? 0 : (size_t)RARRAY_LEN(list);
  tn_delegate *delegates = tnr_scope_array(scope, *count, sizeof *delegates);
  for (size_t i = 0; i < *count; i++) {
    VALUE each = rb_ary_entry(list, (long)i);
    delegates[i].name = tnr_scope_text(scope, option(each, "name"));
    delegates[i].required = RTEST(option(each, "required"));
    delegates[i].settings =
        tnr_scope_settings(scope, option(each, "settings"), &delegates[i].setting_count);
  }
  return delegates;
}

typedef struct loading {
  tn_load_options options;
  tnr_job *job;
} loading;

static void load_complete(void *job, const tn_result *result) {
  ((tnr_job *)job)->model = result->model;
  tnr_job_complete(job, result);
}

/* Without the GVL, because it copies the model's bytes. */
static void *submit_load(void *context) {
  loading *load = context;
  tnr_job *job = tnr_job_share(load->job);
  tnr_job_submitted(job, tn_model_submit_load(&load->options, load_complete, job, &job->error));
  return NULL;
}

static VALUE await_load(VALUE load) {
  tnr_job *job = ((loading *)load)->job;
  tnr_check(tnr_job_wait(job), &job->error);
  return Qnil;
}

/* If its caller has left, it would hold up those behind it in the queue for room. */
static VALUE cancel_load(VALUE load) {
  tn_token_cancel(((loading *)load)->options.token);
  return Qnil;
}

/* Its bytes cannot change, and cannot move while the caller keeps it on the stack. */
static VALUE steady(VALUE string) { return NIL_P(string) ? Qnil : rb_str_new_frozen(string); }

static VALUE load_scoped(tnr_scope *scope, const VALUE *arguments) {
  VALUE given = *arguments;
  VALUE self = allocate(model_class);
  loading load = {.options = {
                      .size = sizeof load.options,
                      .path = tnr_scope_text(scope, option(given, "path")),
                      .folder = tnr_scope_text(scope, option(given, "folder")),
                      .name = tnr_scope_text(scope, option(given, "name")),
                      .engine = tnr_scope_text(scope, option(given, "engine")),
                      .engine_library = tnr_scope_text(scope, option(given, "engine_library")),
                      .threads = (uint32_t)amount(given, "threads", TN_AMOUNT_THREADS),
                      .order = (tn_order)number(given, "order"),
                      .flags = flag(given, "isolate", TN_LOAD_ISOLATE) |
                               flag(given, "pinned", TN_LOAD_PINNED) |
                               flag(given, "map", TN_LOAD_MAP),
                      .memory_cap = amount(given, "memory_cap", TN_AMOUNT_BYTES),
                      .idle_ms = tnr_duration("idle_timeout", option(given, "idle_timeout")),
                      .cache = (tn_cache)number(given, "cache"),
                      .cache_folder = tnr_scope_text(scope, option(given, "cache_folder")),
                  }};
  tn_load_options *options = &load.options;
  options->delegates = read_delegates(scope, option(given, "delegates"), &options->delegate_count);
  options->settings = tnr_scope_settings(scope, option(given, "settings"), &options->setting_count);
  VALUE bytes = steady(option(given, "bytes"));
  if (!NIL_P(bytes)) {
    options->bytes = (tn_buffer){.data = RSTRING_PTR(bytes), .bytes = (size_t)RSTRING_LEN(bytes)};
  }
  VALUE recipe = steady(option(given, "recipe"));
  if (!NIL_P(recipe)) {
    options->recipe = RSTRING_PTR(recipe);
    options->recipe_bytes = (size_t)RSTRING_LEN(recipe);
  }

  load.job = tnr_job_new(scope, 0, 0);
  tn_token *token = tnr_scope_token(scope);
  tnr_check(tn_token_create(token, &load.job->error), &load.job->error);
  options->token = *token;
  rb_nogvl(submit_load, &load, NULL, NULL, 0);
  RB_GC_GUARD(bytes);
  RB_GC_GUARD(recipe);
  rb_ensure(await_load, (VALUE)&load, cancel_load, (VALUE)&load);

  tnr_model *held = get(self);
  held->model = load.job->model;
  load.job->model.id = 0;
  held->loaded_here = true;
  tnr_model_weigh(held);
  return self;
}

static VALUE load(VALUE module, VALUE options) {
  (void)module;
  return tnr_scoped(load_scoped, &options);
}

/* Another object for a live model, or nil if it is gone. */
static VALUE find(VALUE module, VALUE id) {
  (void)module;
  VALUE self = allocate(model_class);
  tn_model model = {NUM2ULL(id)};
  if (tn_model_retain(model, NULL) != TN_OK) {
    return Qnil;
  }
  get(self)->model = model;
  return self;
}

static VALUE initialize_copy(VALUE self, VALUE original) {
  tn_error error;
  if (!get(self)->model.id) {
    tnr_check(tn_model_retain(get(original)->model, &error), &error);
    get(self)->model = get(original)->model;
  }
  return self;
}

/* ---- Giving memory back ---- */

static VALUE act_scoped(tnr_scope *scope, const VALUE *arguments) {
  bool all = NIL_P(arguments[0]);
  tn_model model = all ? TN_ALL_MODELS : get(arguments[0])->model;
  tn_action action = NUM2INT(arguments[1]);
  uint32_t flags = NUM2UINT(arguments[2]);
  /* Nothing here looks at interrupts before the submit, so a dispose in an ensure always starts. */
  tnr_job *job = tnr_job_share(tnr_job_new(scope, 0, 0));
  tnr_job_submitted(
      job, tn_model_submit_action(model, action, flags, tnr_job_complete, job, &job->error));
  tn_status status = tnr_job_wait(job);
  if (action == TN_ACTION_DISPOSE && status != TN_OK) {
    tn_model_dispose(model, flags); /* needs no thread, and cannot fail */
    status = TN_OK;
  }
  if (!all) {
    tnr_model_weigh(get(arguments[0]));
    get(arguments[0])->quick = false;
  }
  tnr_check(status, &job->error);
  return Qnil;
}

static VALUE act(VALUE module, VALUE model, VALUE action, VALUE flags) {
  (void)module;
  return tnr_scoped(act_scoped, (VALUE[]){model, action, flags});
}

/* ---- Looking at it ---- */

static VALUE id(VALUE self) { return ULL2NUM(get(self)->model.id); }

static VALUE info_scoped(tnr_scope *scope, const VALUE *self) {
  void **slot = tnr_scope_block(scope, tn_free);
  tn_info *info;
  tn_error error;
  tnr_check(tn_model_info(get(*self)->model, &info, &error), &error);
  return tnr_describe(*slot = info);
}

static VALUE info(VALUE self) { return tnr_scoped(info_scoped, &self); }

static VALUE signature_key_scoped(tnr_scope *scope, const VALUE *arguments) {
  const tn_info *known = tnr_model_info(scope, get(arguments[0]));
  const tn_signature *signature;
  tn_error error;
  tnr_check(tn_info_signature(known, tnr_scope_text(scope, arguments[1]), &signature, &error),
            &error);
  return tnr_text(signature->key);
}

static VALUE signature_key(VALUE self, VALUE key) {
  return tnr_scoped(signature_key_scoped, (VALUE[]){self, key});
}

static VALUE memory(VALUE self) {
  tn_memory figures = {.size = sizeof figures};
  tn_error error;
  tnr_check(tn_model_memory(get(self)->model, &figures, &error), &error);
  return tnr_memory(&figures);
}

static VALUE stats(VALUE self) {
  tn_stats counts = {.size = sizeof counts};
  tn_error error;
  tnr_check(tn_model_stats(get(self)->model, &counts, &error), &error);
  return tnr_stats(&counts);
}

static VALUE state(VALUE self) {
  static const char *const names[] = {"ready", "suspended", "held"};
  tn_memory figures = {.size = sizeof figures};
  bool alive = tn_model_memory(get(self)->model, &figures, NULL) == TN_OK;
  return tnr_symbol(alive ? names[figures.state] : "disposed");
}

/* A call that may wait or copy much, and gives a block of tenure's. */
typedef struct fetch {
  tn_model model;
  const char *name;
  void **block;
  size_t bytes;
  tn_error error;
} fetch;

static void *fetch_recipe(void *context) {
  fetch *call = context;
  tn_model_recipe(call->model, call->block, &call->bytes, &call->error);
  return NULL;
}

static void *fetch_profile(void *context) {
  fetch *call = context;
  char *path;
  tn_model_end_profiling(call->model, &path, &call->error);
  *call->block = path;
  return NULL;
}

static VALUE fetch_scoped(tnr_scope *scope, const VALUE *arguments) {
  bool recipe = RTEST(arguments[1]);
  fetch call = {.model = get(arguments[0])->model, .block = tnr_scope_block(scope, tn_free)};
  rb_nogvl(recipe ? fetch_recipe : fetch_profile, &call, NULL, NULL, 0);
  tnr_check(call.error.status, &call.error);
  return recipe ? rb_str_new(*call.block, (long)call.bytes) : tnr_text(*call.block);
}

static VALUE recipe(VALUE self) { return tnr_scoped(fetch_scoped, (VALUE[]){self, Qtrue}); }

static VALUE end_profiling(VALUE self) { return tnr_scoped(fetch_scoped, (VALUE[]){self, Qfalse}); }

static void *fetch_packed(void *context) {
  fetch *call = context;
  tn_model_read_packed(call->model, call->name, call->block, &call->bytes, &call->error);
  return NULL;
}

static VALUE read_packed_scoped(tnr_scope *scope, const VALUE *arguments) {
  fetch call = {.model = get(arguments[0])->model, .name = tnr_scope_text(scope, arguments[1])};
  call.block = tnr_scope_block(scope, tn_free);
  rb_nogvl(fetch_packed, &call, NULL, NULL, 0);
  tnr_check(call.error.status, &call.error);
  return tnr_string(*call.block, call.bytes);
}

static VALUE read_packed(VALUE self, VALUE name) {
  return tnr_scoped(read_packed_scoped, (VALUE[]){self, name});
}

#define EXPORT(name) rb_define_const(tnr_native, #name, INT2FIX(TN_##name))

void tnr_init_model(void) {
  model_class = rb_define_class_under(tnr_module, "Model", rb_cObject);
  rb_gc_register_mark_object(model_class);
  rb_define_alloc_func(model_class, allocate);
  rb_define_private_method(model_class, "initialize_copy", initialize_copy, 1);
  rb_define_private_method(model_class, "signature_key", signature_key, 1);
  rb_define_private_method(model_class, "recipe", recipe, 0);
  rb_define_method(model_class, "id", id, 0);
  rb_define_private_method(model_class, "info", info, 0);
  rb_define_method(model_class, "memory", memory, 0);
  rb_define_method(model_class, "stats", stats, 0);
  rb_define_method(model_class, "state", state, 0);
  rb_define_method(model_class, "end_profiling", end_profiling, 0);
  rb_define_method(model_class, "read_packed", read_packed, 1);
  tnr_init_run(model_class);

  rb_define_singleton_method(tnr_native, "load", load, 1);
  rb_define_singleton_method(tnr_native, "find", find, 1);
  rb_define_singleton_method(tnr_native, "act", act, 3);
  EXPORT(ORDER_NAME);
  EXPORT(ORDER_GRAPH);
  EXPORT(ACTION_DISPOSE);
  EXPORT(ACTION_TRIM);
  EXPORT(ACTION_SUSPEND);
  EXPORT(ACTION_RESUME);
  EXPORT(ACTION_RESET);
  EXPORT(ACTION_RELOAD);
  EXPORT(ACTION_PREPARE);
  EXPORT(CACHE_OFF);
  EXPORT(CACHE_ON);
  EXPORT(DISPOSE_CANCEL);
  EXPORT(SUSPEND_HOLD);
  EXPORT(SUSPEND_DROP_STATE);
  EXPORT(RESUME_LAZY);
}
