/* tenure._native: start-up, exit, and the calls that need only a model's id. */
#define IMPORTS_NUMPY
#include "native.h"

static PyObject *act(PyObject *Py_UNUSED(module), PyObject *args) {
  unsigned long long id;
  int action;
  unsigned flags = 0;
  PyObject *callback = NULL;
  if (!PyArg_ParseTuple(args, "Ki|IO", &id, &action, &flags, &callback)) {
    return NULL;
  }
  tn_model model = {id};
  tn_error error;
  tn_status status;
  if (!callback) {
    WITHOUT_GIL(status = tn_model_act(model, (tn_action)action, flags, &error));
    return none_or_raise(status, &error);
  }
  job *acting = job_new(Py_None, callback);
  if (!acting) {
    return NULL;
  }
  WITHOUT_GIL(
      status = tn_model_submit_action(model, (tn_action)action, flags, job_done, acting, &error));
  return job_submitted(acting, status, &error);
}

static PyObject *abandon(PyObject *Py_UNUSED(module), PyObject *args) {
  unsigned long long id;
  unsigned flags;
  if (!PyArg_ParseTuple(args, "KI", &id, &flags)) {
    return NULL;
  }
  WITHOUT_GIL(tn_model_abandon((tn_model){id}, flags));
  Py_RETURN_NONE;
}

static PyObject *take_bytes(tn_status status, void *data, size_t bytes, const tn_error *error) {
  PyObject *result =
      status == TN_OK ? PyBytes_FromStringAndSize(data, (Py_ssize_t)bytes) : raise_error(error);
  tn_free(data);
  return result;
}

static PyObject *recipe_of(PyObject *Py_UNUSED(module), PyObject *id) {
  tn_model model = {PyLong_AsUnsignedLongLongMask(id)};
  void *recipe;
  size_t bytes;
  tn_error error;
  tn_status status;
  WITHOUT_GIL(status = tn_model_recipe(model, &recipe, &bytes, &error));
  return take_bytes(status, recipe, bytes, &error);
}

static PyObject *read_packed(PyObject *Py_UNUSED(module), PyObject *args) {
  unsigned long long id;
  PyObject *given;
  const char *name =
      PyArg_ParseTuple(args, "KO", &id, &given) ? text_of(given, "A packed file's name") : NULL;
  if (!name) {
    return NULL;
  }
  void *data;
  size_t bytes;
  tn_error error;
  tn_status status;
  WITHOUT_GIL(status = tn_model_read_packed((tn_model){id}, name, &data, &bytes, &error));
  return take_bytes(status, data, bytes, &error);
}

static PyObject *take_path(tn_status status, char *path, const tn_error *error) {
  PyObject *result = status == TN_OK ? PyUnicode_DecodeFSDefault(path) : raise_error(error);
  tn_free(path);
  return result;
}

static PyObject *end_profiling(PyObject *Py_UNUSED(module), PyObject *id) {
  tn_model model = {PyLong_AsUnsignedLongLongMask(id)};
  char *path;
  tn_error error;
  tn_status status;
  WITHOUT_GIL(status = tn_model_end_profiling(model, &path, &error));
  return take_path(status, path, &error);
}

static PyObject *engine_cache(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
  char *path;
  tn_error error;
  tn_status status = tn_engine_cache(&path, &error);
  return take_path(status, path, &error);
}

static PyObject *add_engine_folder(PyObject *Py_UNUSED(module), PyObject *args) {
  const char *folder;
  if (!PyArg_ParseTuple(args, "y", &folder)) {
    return NULL;
  }
  tn_error error;
  tn_status status;
  WITHOUT_GIL(status = tn_engine_add_folder(folder, &error));
  return none_or_raise(status, &error);
}

static PyObject *set_budget(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *given[2];
  double bytes;
  double share;
  if (!PyArg_ParseTuple(args, "OO", &given[0], &given[1]) ||
      amount_of(given[0], TN_AMOUNT_BYTES, "The budget", &bytes) < 0 ||
      amount_of(given[1], TN_AMOUNT_SHARE, "share", &share) < 0) {
    return NULL;
  }
  tn_error error;
  tn_status status;
  WITHOUT_GIL(status = tn_set_budget((uint64_t)bytes, share, &error));
  return none_or_raise(status, &error);
}

static PyObject *set_idle_trim(PyObject *Py_UNUSED(module), PyObject *seconds) {
  uint64_t wait = 0;
  if (duration_of(seconds, "The idle time", &wait) < 0) {
    return NULL;
  }
  tn_set_idle_trim(wait);
  Py_RETURN_NONE;
}

static PyObject *set_heap_trim(PyObject *Py_UNUSED(module), PyObject *enabled) {
  tn_set_heap_trim(enabled == Py_True);
  Py_RETURN_NONE;
}

/* After the interpreter has gone, so that atexit handlers can still use their models, and a daemon
 * thread whose run is cancelled ends quietly instead of printing a traceback. */
static void shut_down(void) { tn_shutdown(TN_EXIT_WAIT_MS); }

static int add_constants(PyObject *module) {
#define CONSTANT(name) \
  { #name, TN_##name }
  static const struct {
    const char *name;
    long value;
  } constants[] = {
      CONSTANT(KIND_TENSOR),   CONSTANT(KIND_SEQUENCE),      CONSTANT(KIND_MAP),
      CONSTANT(KIND_NONE),     CONSTANT(LOAD_ISOLATE),       CONSTANT(LOAD_PINNED),
      CONSTANT(LOAD_MAP),      CONSTANT(DISPOSE_CANCEL),     CONSTANT(SUSPEND_HOLD),
      CONSTANT(RESUME_LAZY),   CONSTANT(SUSPEND_DROP_STATE), CONSTANT(ACTION_DISPOSE),
      CONSTANT(ACTION_TRIM),   CONSTANT(ACTION_SUSPEND),     CONSTANT(ACTION_RESUME),
      CONSTANT(ACTION_RESET),  CONSTANT(ACTION_RELOAD),      CONSTANT(ACTION_PREPARE),
      CONSTANT(CACHE_DEFAULT), CONSTANT(CACHE_OFF),          CONSTANT(CACHE_ON),
  };
  for (size_t i = 0; i < sizeof constants / sizeof *constants; i++) {
    if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value) < 0) {
      return -1;
    }
  }
  PyObject *all = PyLong_FromUnsignedLongLong(TN_ALL_MODELS_ID);
  int added = PyModule_AddObjectRef(module, "ALL_MODELS", all);
  Py_XDECREF(all);
  return added < 0 ? -1 : PyModule_AddStringConstant(module, "VERSION", tn_version());
}

PyMODINIT_FUNC PyInit__native(void) {
  static PyMethodDef functions[] = {
      {"act", act, METH_VARARGS, NULL},
      {"abandon", abandon, METH_VARARGS, NULL},
      {"recipe", recipe_of, METH_O, NULL},
      {"read_packed", read_packed, METH_VARARGS, NULL},
      {"end_profiling", end_profiling, METH_O, NULL},
      {"engine_cache", engine_cache, METH_NOARGS, NULL},
      {"add_engine_folder", add_engine_folder, METH_VARARGS, NULL},
      {"set_budget", set_budget, METH_VARARGS, NULL},
      {"set_idle_trim", set_idle_trim, METH_O, NULL},
      {"set_heap_trim", set_heap_trim, METH_O, NULL},
      {0},
  };
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tenure._native", .m_size = -1,
                                   .m_methods = functions};
  tn_error error;
  if (tn_version_check(TN_VERSION_NUMBER, &error) != TN_OK) {
    PyErr_SetString(PyExc_ImportError, error.message);
    return NULL;
  }
  if (PyArray_ImportNumPyAPI() < 0) {
    return NULL;
  }
  PyObject *module = PyModule_Create(&definition);
  if (!module || add_constants(module) < 0 || value_init(module) < 0 || handle_init(module) < 0 ||
      info_init(module) < 0 || run_init(module) < 0 || cancel_init(module) < 0 ||
      mailbox_init(module) < 0) {
    Py_XDECREF(module);
    return NULL;
  }
  Py_AtExit(shut_down);
  return module;
}
