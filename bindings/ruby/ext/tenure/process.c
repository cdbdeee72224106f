/* What concerns the whole process: the budget, the live models, engines, and the exit. */
#include "native.h"

typedef struct budget {
  uint64_t bytes;
  double share;
  tn_error error;
} budget;

/* Without the GVL, because it sheds what no longer fits. */
static void *apply_budget(void *context) {
  budget *call = context;
  tn_set_budget(call->bytes, call->share, &call->error);
  return NULL;
}

static VALUE set_budget(VALUE module, VALUE bytes, VALUE share) {
  (void)module;
  budget call = {.bytes = (uint64_t)tnr_amount(TN_AMOUNT_BYTES, "The budget", bytes),
                 .share = tnr_amount(TN_AMOUNT_SHARE, "share", share)};
  rb_nogvl(apply_budget, &call, NULL, NULL, 0);
  tnr_check(call.error.status, &call.error);
  return Qnil;
}

static VALUE set_idle_trim(VALUE module, VALUE seconds) {
  (void)module;
  tn_set_idle_trim(tnr_duration("idle_trim", seconds));
  return seconds;
}

static VALUE set_heap_trim(VALUE module, VALUE enabled) {
  (void)module;
  tn_set_heap_trim(RTEST(enabled));
  return enabled;
}

static VALUE memory(VALUE module) {
  (void)module;
  tn_memory figures = {.size = sizeof figures};
  tn_error error;
  tnr_check(tn_process_memory(&figures, &error), &error);
  return tnr_memory(&figures);
}

static VALUE stats(VALUE module) {
  (void)module;
  tn_stats counts = {.size = sizeof counts};
  tn_error error;
  tnr_check(tn_process_stats(&counts, &error), &error);
  return tnr_stats(&counts);
}

static VALUE metrics_scoped(tnr_scope *scope, const VALUE *unused) {
  (void)unused;
  void **slot = tnr_scope_block(scope, tn_free);
  char *text;
  tn_error error;
  tnr_check(tn_metrics(&text, &error), &error);
  return tnr_text(*slot = text);
}

static VALUE metrics(VALUE module) { return tnr_scoped(metrics_scoped, &module); }

static VALUE model_ids_scoped(tnr_scope *scope, const VALUE *unused) {
  (void)unused;
  size_t capacity = tn_model_list(NULL, 0);
  tn_model *models = tnr_scope_array(scope, capacity, sizeof *models);
  size_t count = tn_model_list(models, capacity);
  VALUE ids = rb_ary_new();
  for (size_t i = 0; i < count && i < capacity; i++) {
    rb_ary_push(ids, ULL2NUM(models[i].id));
  }
  return ids;
}

static VALUE model_ids(VALUE module) { return tnr_scoped(model_ids_scoped, &module); }

static VALUE add_engine_folder(VALUE module, VALUE folder) {
  (void)module;
  tn_error error;
  tnr_check(tn_engine_add_folder(StringValueCStr(folder), &error), &error);
  return Qnil;
}

static VALUE engine_names(VALUE module) {
  (void)module;
  VALUE names = rb_ary_new();
  for (size_t i = 0; tn_engine_name(i); i++) {
    rb_ary_push(names, tnr_symbol(tn_engine_name(i)));
  }
  return names;
}

typedef struct starting {
  const char *name;
  const char *library;
  void **info;
  tn_error error;
} starting;

static void *start(void *context) {
  starting *call = context;
  tn_engine_info *info;
  tn_engine_start(call->name, call->library, &info, &call->error);
  *call->info = info;
  return NULL;
}

static VALUE start_engine_scoped(tnr_scope *scope, const VALUE *arguments) {
  starting call = {.name = tnr_scope_text(scope, arguments[0]),
                   .library = tnr_scope_text(scope, arguments[1])};
  call.info = tnr_scope_block(scope, tn_free);
  rb_nogvl(start, &call, NULL, NULL, 0);
  tnr_check(call.error.status, &call.error);
  const tn_engine_info *info = *call.info;
  return rb_ary_new_from_args(4, tnr_symbol(info->name), tnr_text(info->version),
                              tnr_text(info->library),
                              tnr_texts(info->delegates, info->delegate_count));
}

static VALUE start_engine(VALUE module, VALUE name, VALUE library) {
  (void)module;
  return tnr_scoped(start_engine_scoped, (VALUE[]){name, library});
}

static VALUE engine_cache_scoped(tnr_scope *scope, const VALUE *unused) {
  (void)unused;
  void **slot = tnr_scope_block(scope, tn_free);
  char *folder;
  tn_error error;
  tnr_check(tn_engine_cache(&folder, &error), &error);
  return tnr_text(*slot = folder);
}

static VALUE engine_cache(VALUE module) { return tnr_scoped(engine_cache_scoped, &module); }

static VALUE shut_down(RB_BLOCK_CALL_FUNC_ARGLIST(object_id, unused)) {
  (void)object_id, (void)unused, (void)argc, (void)argv, (void)blockarg;
  tn_shutdown(TN_EXIT_WAIT_MS);
  return Qnil;
}

void tnr_init_process(void) {
  rb_define_singleton_method(tnr_module, "idle_trim=", set_idle_trim, 1);
  rb_define_singleton_method(tnr_module, "heap_trim=", set_heap_trim, 1);
  rb_define_singleton_method(tnr_module, "memory", memory, 0);
  rb_define_singleton_method(tnr_module, "stats", stats, 0);
  rb_define_singleton_method(tnr_module, "metrics", metrics, 0);
  rb_define_singleton_method(tnr_module, "engine_names", engine_names, 0);
  rb_define_singleton_method(tnr_module, "engine_cache", engine_cache, 0);
  rb_define_singleton_method(tnr_native, "set_budget", set_budget, 2);
  rb_define_singleton_method(tnr_native, "model_ids", model_ids, 0);
  rb_define_singleton_method(tnr_native, "add_engine_folder", add_engine_folder, 1);
  rb_define_singleton_method(tnr_native, "start_engine", start_engine, 2);

  /* Not at_exit: hooks that were set before ours run after it, and Minitest runs whole suites in
   * one. The finalizer of an object that never dies runs after all of them, once threads end. */
  VALUE immortal = rb_class_new_instance(0, NULL, rb_cObject);
  rb_gc_register_mark_object(immortal);
  rb_define_finalizer(immortal, rb_proc_new(shut_down, Qnil));
}
