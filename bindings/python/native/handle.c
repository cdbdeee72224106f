/* The native half of tenure.Model. */
#include "native.h"

PyTypeObject *handle_type;

int handle_attach(handle *self, tn_model model) {
  uint64_t version = tn_model_version(model);
  tn_info *info;
  tn_error error;
  PyObject *names =
      tn_model_info(model, &info, &error) == TN_OK ? names_of(info) : raise_error(&error);
  if (names && self->model.id) {
    Py_DECREF(names);
    names = raise_invalid("This object has a model already");
  }
  if (!names) {
    tn_free(info);
    WITHOUT_GIL(tn_model_release(model));
    return -1;
  }
  self->info = info;
  self->version = version;
  self->names = names;
  self->model = model;
  return 0;
}

int handle_refresh(handle *self) {
  uint64_t version = tn_model_version(self->model);
  if (version == self->version || version == 0) {
    return 0;
  }
  tn_info *info;
  tn_error error;
  if (tn_model_info(self->model, &info, &error) != TN_OK) {
    raise_error(&error);
    return -1;
  }
  tn_free(self->info);
  self->info = info;
  self->version = version;
  return 0;
}

static void handle_dealloc(handle *self) {
  if (self->model.id) {
    WITHOUT_GIL(tn_model_release(self->model));
  }
  tn_free(self->info);
  Py_XDECREF(self->names);
  free_object((PyObject *)self);
}

static PyObject *handle_share(handle *self, PyObject *args) {
  unsigned long long id;
  if (!PyArg_ParseTuple(args, "K", &id)) {
    return NULL;
  }
  tn_error error;
  if (tn_model_retain((tn_model){id}, &error) != TN_OK) {
    return raise_error(&error);
  }
  return handle_attach(self, (tn_model){id}) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *handle_id(handle *self, void *Py_UNUSED(closure)) {
  return PyLong_FromUnsignedLongLong(self->model.id);
}

/* The input that a run would find by this name or position. */
static const tn_spec *find_input(handle *self, const char *key, PyObject *input) {
  if (!self->info) {
    raise_invalid("The model is not loaded");
    return NULL;
  }
  if (handle_refresh(self) < 0) {
    return NULL;
  }
  const tn_signature *signature;
  tn_error error;
  if (tn_info_signature(self->info, key, &signature, &error) != TN_OK) {
    raise_error(&error);
    return NULL;
  }
  if (PyLong_Check(input)) {
    size_t position = PyLong_AsSize_t(input);
    if (position >= signature->input_count) {
      PyErr_Clear();
      raise_invalid("Too many inputs were given: the model takes %zu", signature->input_count);
      return NULL;
    }
    return signature->inputs[position];
  }
  const char *name = text_of(input, "An input's name");
  const tn_spec *spec = NULL;
  if (name && tn_signature_input(signature, name, &spec, &error) != TN_OK) {
    raise_error(&error);
  }
  return spec;
}

static PyObject *handle_find(handle *self, PyObject *args) {
  const char *key;
  PyObject *input;
  const tn_spec *spec =
      PyArg_ParseTuple(args, "zO", &key, &input) ? find_input(self, key, input) : NULL;
  return spec ? spec_tuple(spec) : NULL;
}

static PyObject *handle_infer_shape(handle *self, PyObject *args) {
  const char *key;
  PyObject *input;
  Py_ssize_t count;
  if (!PyArg_ParseTuple(args, "zOn", &key, &input, &count)) {
    return NULL;
  }
  const tn_spec *spec = find_input(self, key, input);
  if (!spec) {
    return NULL;
  }
  int64_t shape[TN_MAX_RANK];
  uint32_t rank;
  tn_error error;
  if (tn_spec_infer_shape(spec, (size_t)count, shape, &rank, &error) != TN_OK) {
    return raise_error(&error);
  }
  return PyArray_IntTupleFromIntp((int)rank, (const npy_intp *)shape);
}

static PyObject *handle_signature_key(handle *self, PyObject *args) {
  const char *key;
  if (!PyArg_ParseTuple(args, "z", &key)) {
    return NULL;
  }
  const tn_signature *signature;
  tn_error error;
  return tn_info_signature(self->info, key, &signature, &error) == TN_OK ? text_from(signature->key)
                                                                         : raise_error(&error);
}

PyDoc_STRVAR(run_doc,
             "run($self, /, inputs=(), outputs=None, *, signature=None, into=None, timeout=None, "
             "token=None, settings=None)\n--\n\n"
             "Run the model, and return its outputs by name, in order.\n\n"
             "`inputs` is a mapping by name, a tuple by position, or the only input itself.\n"
             "`outputs` names a subset. `into` maps outputs to arrays of yours, to be filled.\n"
             "`timeout` is in seconds. `token` or Ctrl-C cancels the run.");

int handle_init(PyObject *module) {
  static PyMethodDef methods[] = {
      {"run", METHOD(handle_run), METH_FASTCALL | METH_KEYWORDS, run_doc},
      {"_load", METHOD(handle_load), METH_VARARGS, NULL},
      {"_share", METHOD(handle_share), METH_VARARGS, NULL},
      {"_prepare", METHOD(handle_prepare), METH_VARARGS, NULL},
      {"_find", METHOD(handle_find), METH_VARARGS, NULL},
      {"_infer_shape", METHOD(handle_infer_shape), METH_VARARGS, NULL},
      {"_signature_key", METHOD(handle_signature_key), METH_VARARGS, NULL},
      {0},
  };
  static PyGetSetDef properties[] = {{"_id", (getter)handle_id, NULL, NULL, NULL}, {0}};
  static PyType_Slot slots[] = {
      {Py_tp_dealloc, handle_dealloc}, {Py_tp_methods, methods}, {Py_tp_getset, properties}, {0}};
  static PyType_Spec spec = {"tenure._native.Handle", sizeof(handle), 0, Py_TPFLAGS_BASETYPE,
                             slots};
  handle_type = add_type(module, &spec);
  return handle_type ? 0 : -1;
}
