/* Loading, from the options that tenure._options has flattened. */
#include "native.h"

static void free_delegates(tn_delegate *delegates, size_t count) {
  for (size_t i = 0; delegates && i < count; i++) {
    PyMem_Free((void *)delegates[i].settings);
  }
  PyMem_Free(delegates);
}

static tn_delegate *delegates_of(PyObject *tuple, size_t *count) {
  *count = (size_t)PyTuple_Size(tuple);
  tn_delegate *delegates = PyMem_Calloc(*count + 1, sizeof *delegates);
  if (!delegates) {
    PyErr_NoMemory();
    return NULL;
  }
  for (size_t i = 0; i < *count; i++) {
    tn_delegate *delegate = &delegates[i];
    int required;
    PyObject *settings;
    if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, (Py_ssize_t)i), "ypO", &delegate->name, &required,
                          &settings)) {
      break;
    }
    delegate->required = required;
    delegate->settings = settings_of(settings, &delegate->setting_count);
    if (!delegate->settings) {
      break;
    }
  }
  if (PyErr_Occurred()) {
    free_delegates(delegates, *count);
    return NULL;
  }
  return delegates;
}

static PyObject *finish_load(job *loaded) {
  int attached = handle_attach((handle *)loaded->subject, loaded->model);
  return attached < 0 ? NULL : Py_NewRef(loaded->subject);
}

static PyObject *load(handle *self, tn_load_options *options, PyObject *callback) {
  if (callback == Py_None) {
    tn_model model;
    bool loaded = load_interruptibly(options, &model) == 0 && handle_attach(self, model) == 0;
    return loaded ? Py_NewRef(Py_None) : NULL;
  }
  job *loading = job_new((PyObject *)self, callback);
  if (!loading) {
    return NULL;
  }
  loading->finish = finish_load;
  tn_error error;
  tn_status status;
  WITHOUT_GIL(status = tn_model_submit_load(options, job_done, loading, &error));
  return job_submitted(loading, status, &error);
}

/* Paths and names come as bytes, so that a file name which is not UTF-8 survives. */
static int optional_bytes(PyObject *object, void *text) {
  return object == Py_None || PyBytes_AsStringAndSize(object, text, NULL) == 0;
}

static bool read_numbers(tn_load_options *options, PyObject *threads, PyObject *cap,
                         PyObject *idle) {
  double count;
  double bytes;
  if (amount_of(threads, TN_AMOUNT_THREADS, "threads", &count) < 0 ||
      amount_of(cap, TN_AMOUNT_BYTES, "memory_cap", &bytes) < 0) {
    return false;
  }
  options->threads = (uint32_t)count;
  options->memory_cap = (uint64_t)bytes;
  return duration_of(idle, "idle_timeout", &options->idle_ms) == 0;
}

PyObject *handle_load(handle *self, PyObject *args) {
  tn_load_options options = {.size = sizeof options};
  Py_buffer data = {0};
  Py_ssize_t recipe_bytes;
  PyObject *delegates;
  PyObject *settings;
  PyObject *callback = Py_None;
  token *cancel = NULL;
  int order;
  PyObject *threads;
  PyObject *cap;
  PyObject *idle;
  int cache;
  if (!PyArg_ParseTuple(args, "(O&z*z#O&O&O&O&O!OOiIOOiO&)|OO!", optional_bytes, &options.path,
                        &data, &options.recipe, &recipe_bytes, optional_bytes, &options.folder,
                        optional_bytes, &options.name, optional_bytes, &options.engine,
                        optional_bytes, &options.engine_library, &PyTuple_Type, &delegates,
                        &settings, &threads, &order, &options.flags, &cap, &idle, &cache,
                        optional_bytes, &options.cache_folder, &callback, token_type, &cancel)) {
    return NULL;
  }
  options.bytes = (tn_buffer){.data = data.buf, .bytes = (size_t)data.len};
  options.recipe_bytes = (size_t)recipe_bytes;
  options.order = (tn_order)order;
  options.cache = (tn_cache)cache;
  options.token = cancel ? cancel->token : (tn_token){0};
  options.delegates = delegates_of(delegates, &options.delegate_count);
  options.settings = options.delegates ? settings_of(settings, &options.setting_count) : NULL;

  bool valid = options.settings && read_numbers(&options, threads, cap, idle);
  PyObject *result = valid ? load(self, &options, callback) : NULL;
  PyMem_Free((void *)options.settings);
  free_delegates((tn_delegate *)options.delegates, options.delegate_count);
  PyBuffer_Release(&data);
  return result;
}
