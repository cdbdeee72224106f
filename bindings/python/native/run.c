/* Runs. Arrays go straight through; anything else is translated by the model's Python methods. */
#include "native.h"

enum { INLINE_SLOTS = 16 };
enum { INPUTS, OUTPUTS, SIGNATURE, INTO, TIMEOUT, TOKEN, SETTINGS, ARGUMENTS };

/* What keeps one tn_io's name and memory alive. */
typedef struct slot {
  PyObject *name;
  PyObject *source;
  bool copied;
} slot;

/* One run's arguments. It owns a reference to each object and each value in it. */
typedef struct request {
  tn_run run;
  bool awaited;
  PyObject *signature;
  PyObject *settings;
  size_t count;
  tn_io *io; /* the inputs, then the outputs */
  slot *slots;
  tn_io inline_io[INLINE_SLOTS];
  slot inline_slots[INLINE_SLOTS];
} request;

static PyTypeObject *outputs_type;
static newfunc new_dict;
static PyObject *no_arguments;
static PyObject *copied_attribute;

static void request_init(request *self) {
  self->run = (tn_run){.size = sizeof self->run};
  self->awaited = false;
  self->signature = NULL;
  self->settings = NULL;
  self->count = 0;
  self->io = self->inline_io;
  self->slots = self->inline_slots;
}

static void request_clear(request *self) {
  for (size_t i = 0; i < self->count; i++) {
    if (self->io[i].value.id) {
      tn_value_release(self->io[i].value);
    }
    Py_XDECREF(self->slots[i].name);
    Py_XDECREF(self->slots[i].source);
  }
  if (self->io != self->inline_io) {
    PyMem_Free(self->io);
  }
  if (self->settings) {
    PyMem_Free((void *)self->run.settings);
    Py_DECREF(self->settings);
  }
  Py_XDECREF(self->signature);
  request_init(self);
}

static int reserve(request *self, size_t inputs, size_t outputs) {
  size_t count = inputs + outputs;
  if (count > INLINE_SLOTS) {
    tn_io *block = PyMem_Calloc(count, sizeof(tn_io) + sizeof(slot));
    if (!block) {
      PyErr_NoMemory();
      return -1;
    }
    self->io = block;
    self->slots = (slot *)(block + count);
  }
  self->run.inputs = self->io;
  self->run.input_count = inputs;
  self->run.outputs = self->io + inputs;
  self->run.output_count = outputs;
  return 0;
}

static void add(request *self, PyObject *name, PyObject *source) {
  self->io[self->count] = (tn_io){0};
  self->slots[self->count++] = (slot){Py_XNewRef(name), Py_XNewRef(source), false};
}

/* Takes references to all the inputs first, since converting one may run code that changes them. */
static void add_inputs(request *self, PyObject *inputs, bool by_name, PyObject *names) {
  if (by_name) {
    PyObject *name;
    PyObject *source;
    for (Py_ssize_t at = 0;
         self->count < self->run.input_count && PyDict_Next(inputs, &at, &name, &source);) {
      add(self, name, source);
    }
    return;
  }
  Py_ssize_t known = PyTuple_Size(names);
  for (Py_ssize_t i = 0; i < (Py_ssize_t)self->run.input_count; i++) {
    add(self, i < known ? PyTuple_GetItem(names, i) : NULL,
        PyArray_Check(inputs) ? inputs : PyTuple_GetItem(inputs, i));
  }
}

/* 1 if the slot's source became a value, 0 if it is not something that can, and -1 on failure. */
static int make_value(tn_io *io, slot *from, bool copy) {
  if ((!copy || !PyArray_Check(from->source)) && value_behind(from->source, &io->value)) {
    return 1;
  }
  tn_dtype dtype = array_dtype(from->source);
  if (dtype == TN_DTYPE_UNKNOWN) {
    return 0;
  }
  int made = array_to_value((PyArrayObject *)from->source, dtype, io->name, &copy, &io->value);
  from->copied |= copy;
  return made < 0 ? -1 : 1;
}

static int make_input(request *self, handle *model, size_t index, bool copy) {
  tn_io *io = &self->io[index];
  slot *input = &self->slots[index];
  int made = make_value(io, input, copy);
  if (made == 0) {
    PyObject *which = io->name ? Py_NewRef(input->name) : PyLong_FromSize_t(index);
    PyObject *packed = PyObject_CallMethod((PyObject *)model, "_pack", "OzN", input->source,
                                           self->run.signature, which);
    PyObject *source;
    int copied;
    if (!packed || !PyArg_ParseTuple(packed, "Op", &source, &copied)) {
      Py_XDECREF(packed);
      return -1;
    }
    Py_DECREF(input->source);
    input->source = Py_NewRef(source);
    input->copied = copied;
    Py_DECREF(packed);
    made = make_value(io, input, copy);
  }
  if (made > 0 && copy) {
    Py_CLEAR(input->source);
  }
  return made < 0 ? -1 : 0;
}

/* An await can end before its run does. So that run fills a stand-in, and Model._submit copies it
 * to the caller's array. */
static int make_destination(tn_io *io, slot *output, bool awaited) {
  bool fits = array_dtype(output->source) != TN_DTYPE_UNKNOWN &&
              PyArray_ISCARRAY((PyArrayObject *)output->source);
  if (!fits) {
    raise_invalid(
        "Output '%S' can be written only into a NumPy array of numbers that is writable, "
        "C-contiguous, aligned and in this machine's byte order",
        output->name);
    return -1;
  }
  if (awaited) {
    PyObject *callers = output->source;
    output->source = PyArray_NewLikeArray((PyArrayObject *)callers, NPY_CORDER, NULL, 0);
    output->copied = true;
    Py_DECREF(callers);
  }
  return !output->source || make_value(io, output, false) < 0 ? -1 : 0;
}

/* Adds the (name, array or None) pairs that Model._select made. */
static int add_chosen_outputs(request *self, PyObject *chosen) {
  for (Py_ssize_t i = 0; i < (Py_ssize_t)self->run.output_count; i++) {
    PyObject *name;
    PyObject *into;
    if (!PyArg_ParseTuple(PyTuple_GetItem(chosen, i), "OO", &name, &into)) {
      return -1;
    }
    add(self, name, into == Py_None ? NULL : into);
    tn_io *io = &self->io[self->count - 1];
    io->name = text_of(name, "An output's name");
    if (!io->name || (into != Py_None &&
                      make_destination(io, &self->slots[self->count - 1], self->awaited) < 0)) {
      return -1;
    }
  }
  return 0;
}

/* The names of the inputs and outputs of the signature that the run will use. Borrowed. */
static PyObject *choose_signature(request *self, handle *model, PyObject *key) {
  if (key != Py_None) {
    self->signature = Py_NewRef(key);
    self->run.signature = text_of(key, "signature");
    if (!self->run.signature) {
      return NULL;
    }
  }
  const tn_signature *signature = key == Py_None ? model->info->default_signature : NULL;
  tn_error error;
  if (!signature &&
      tn_info_signature(model->info, self->run.signature, &signature, &error) != TN_OK) {
    return raise_error(&error);
  }
  Py_ssize_t index = 0;
  while (model->info->signatures[index] != signature) {
    index++;
  }
  return PyTuple_GetItem(model->names, index);
}

static int read_limits(request *self, handle *model, PyObject *const *given) {
  if (duration_of(given[TIMEOUT], "timeout", &self->run.timeout_ms) < 0) {
    return -1;
  }
  if (given[TOKEN] != Py_None && Py_TYPE(given[TOKEN]) != token_type) {
    raise_invalid("token must be a tenure.Token, not %R", given[TOKEN]);
    return -1;
  }
  if (given[SETTINGS] != Py_None) {
    self->settings = PyObject_CallMethod((PyObject *)model, "_flatten", "(O)", given[SETTINGS]);
    self->run.settings =
        self->settings ? settings_of(self->settings, &self->run.setting_count) : NULL;
    return self->run.settings ? 0 : -1;
  }
  return 0;
}

static int add_all(request *self, handle *model, PyObject *inputs, PyObject *chosen,
                   PyObject *names, bool copy) {
  bool by_name = PyDict_CheckExact(inputs);
  Py_ssize_t input_count = by_name                 ? PyDict_Size(inputs)
                           : PyArray_Check(inputs) ? 1
                                                   : PyTuple_Size(inputs);
  PyObject *outputs = chosen ? chosen : PyTuple_GetItem(names, 1);
  Py_ssize_t output_count = PyTuple_Size(outputs);
  if (input_count < 0 || output_count < 0 ||
      reserve(self, (size_t)input_count, (size_t)output_count) < 0) {
    return -1;
  }
  add_inputs(self, inputs, by_name, by_name ? NULL : PyTuple_GetItem(names, 0));
  for (size_t i = 0; i < self->run.input_count; i++) {
    if (by_name) {
      self->io[i].name = text_of(self->slots[i].name, "An input's name");
    }
    if ((by_name && !self->io[i].name) || make_input(self, model, i, copy) < 0) {
      return -1;
    }
  }
  if (chosen) {
    return add_chosen_outputs(self, chosen);
  }
  for (Py_ssize_t i = 0; i < output_count; i++) {
    add(self, PyTuple_GetItem(outputs, i), NULL);
  }
  return 0;
}

static int request_fill(request *self, handle *model, PyObject *const *given, bool copy) {
  if (!model->model.id) {
    PyObject *id = PyObject_CallMethod((PyObject *)model, "_loaded_id", NULL);
    Py_XDECREF(id);
    if (!id || !model->model.id) {
      return -1;
    }
  }
  PyObject *names = choose_signature(self, model, given[SIGNATURE]);
  if (!names || read_limits(self, model, given) < 0) {
    return -1;
  }
  PyObject *chosen = NULL;
  if (given[OUTPUTS] != Py_None || given[INTO] != Py_None) {
    chosen = PyObject_CallMethod((PyObject *)model, "_select", "OOO", given[OUTPUTS], given[INTO],
                                 PyTuple_GetItem(names, 1));
    if (!chosen) {
      return -1;
    }
  }
  PyObject *inputs = given[INPUTS];
  if (PyDict_CheckExact(inputs) || PyTuple_CheckExact(inputs) || PyArray_Check(inputs)) {
    Py_INCREF(inputs);
  } else {
    inputs =
        PyObject_CallMethod((PyObject *)model, "_arrange", "OO", inputs, PyTuple_GetItem(names, 0));
  }
  int added = inputs ? add_all(self, model, inputs, chosen, names, copy) : -1;
  Py_XDECREF(inputs);
  Py_XDECREF(chosen);
  return added;
}

static int report_copies(const request *self, PyObject *outputs) {
  Py_ssize_t count = 0;
  for (size_t i = 0; i < self->count; i++) {
    count += self->io[i].copied || self->slots[i].copied;
  }
  if (count == 0) {
    return 0;
  }
  PyObject *names = PyTuple_New(count);
  count = 0;
  for (size_t i = 0; names && i < self->count; i++) {
    if (self->io[i].copied || self->slots[i].copied) {
      PyTuple_SetItem(names, count++, Py_NewRef(self->slots[i].name));
    }
  }
  int set = names ? PyObject_SetAttr(outputs, copied_attribute, names) : -1;
  Py_XDECREF(names);
  return set;
}

static PyObject *take_output(request *self, PyObject *model, size_t index) {
  if (self->slots[index].source) {
    return Py_NewRef(self->slots[index].source);
  }
  tn_value value = self->io[index].value;
  self->io[index].value.id = 0;
  PyObject *output = value_to_python(value);
  if (!output || PyArray_CheckExact(output)) {
    return output;
  }
  return PyObject_CallMethod(model, "_unpack", "(N)", output);
}

static PyObject *take_outputs(request *self, PyObject *model) {
  PyObject *outputs = new_dict(outputs_type, no_arguments, NULL);
  for (size_t i = self->run.input_count; outputs && i < self->count; i++) {
    PyObject *output = take_output(self, model, i);
    if (!output || PyDict_SetItem(outputs, self->slots[i].name, output) < 0) {
      Py_CLEAR(outputs);
    }
    Py_XDECREF(output);
  }
  if (outputs && report_copies(self, outputs) < 0) {
    Py_CLEAR(outputs);
  }
  return outputs;
}

static int read_arguments(PyObject *const *args, Py_ssize_t count, PyObject *keywords,
                          PyObject **given) {
  static const char *const names[ARGUMENTS] = {"inputs",  "outputs", "signature", "into",
                                               "timeout", "token",   "settings"};
  if (count > SIGNATURE) {
    PyErr_Format(PyExc_TypeError, "run() takes at most 2 positional arguments (%zd given)", count);
    return -1;
  }
  for (Py_ssize_t i = 0; i < ARGUMENTS; i++) {
    given[i] = i < count ? args[i] : i == INPUTS ? no_arguments : Py_None;
  }
  for (Py_ssize_t k = keywords ? PyTuple_Size(keywords) : 0; k-- > 0;) {
    PyObject *keyword = PyTuple_GetItem(keywords, k);
    Py_ssize_t i = count;
    while (i < ARGUMENTS && PyUnicode_CompareWithASCIIString(keyword, names[i]) != 0) {
      i++;
    }
    if (i == ARGUMENTS) {
      PyErr_Format(PyExc_TypeError, "run() got an unexpected or repeated argument %R", keyword);
      return -1;
    }
    given[i] = args[count + k];
  }
  return 0;
}

PyObject *handle_run(handle *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
  PyObject *given[ARGUMENTS];
  if (read_arguments(args, count, keywords, given) < 0) {
    return NULL;
  }
  request call;
  request_init(&call);
  PyObject *outputs = NULL;
  if (request_fill(&call, self, given, false) == 0 &&
      run_interruptibly(self, &call.run, given[TOKEN] == Py_None ? NULL : (token *)given[TOKEN]) ==
          0) {
    outputs = take_outputs(&call, (PyObject *)self);
  }
  request_clear(&call);
  return outputs;
}

/* ---- On tenure's threads: prepared at the call, and submitted once awaited ---- */

static const char capsule_name[] = "tenure.request";

static void free_prepared(PyObject *capsule) {
  request *prepared = PyCapsule_GetPointer(capsule, capsule_name);
  request_clear(prepared);
  PyMem_Free(prepared);
}

PyObject *handle_prepare(handle *self, PyObject *args) {
  PyObject *given[ARGUMENTS] = {[TOKEN] = Py_None};
  int copy;
  if (!PyArg_ParseTuple(args, "OOOOOOp", &given[INPUTS], &given[OUTPUTS], &given[SIGNATURE],
                        &given[INTO], &given[TIMEOUT], &given[SETTINGS], &copy)) {
    return NULL;
  }
  request *prepared = PyMem_Malloc(sizeof *prepared);
  if (!prepared) {
    return PyErr_NoMemory();
  }
  request_init(prepared);
  prepared->awaited = true;
  PyObject *capsule = PyCapsule_New(prepared, capsule_name, free_prepared);
  if (!capsule) {
    PyMem_Free(prepared);
  } else if (request_fill(prepared, self, given, copy) < 0) {
    Py_CLEAR(capsule);
  }
  return capsule;
}

static PyObject *finish_run(job *ran) {
  PyObject *outputs = take_outputs(ran->context, PyTuple_GetItem(ran->subject, 0));
  request_clear(ran->context);
  return outputs;
}

static PyObject *submit(PyObject *Py_UNUSED(module), PyObject *args) {
  handle *model;
  PyObject *capsule;
  token *cancel;
  PyObject *callback;
  if (!PyArg_ParseTuple(args, "O!OO!O", handle_type, &model, &capsule, token_type, &cancel,
                        &callback)) {
    return NULL;
  }
  request *prepared = PyCapsule_GetPointer(capsule, capsule_name);
  job *running = prepared ? job_new(args, callback) : NULL;
  if (!running) {
    return NULL;
  }
  running->context = prepared;
  running->io = prepared->io;
  running->finish = finish_run;
  prepared->run.token = cancel->token;
  tn_error error;
  tn_status status = tn_model_submit(model->model, &prepared->run, job_done, running, &error);
  return job_submitted(running, status, &error);
}

int run_init(PyObject *module) {
  static PyMethodDef functions[] = {{"submit", submit, METH_VARARGS, NULL}, {0}};
  new_dict = (newfunc)PyType_GetSlot(&PyDict_Type, Py_tp_new);
  no_arguments = PyTuple_New(0);
  copied_attribute = no_arguments ? PyUnicode_InternFromString("_copied") : NULL;
  outputs_type = copied_attribute ? (PyTypeObject *)import_from("tenure._arrays", "Outputs") : NULL;
  return outputs_type ? PyModule_AddFunctions(module, functions) : -1;
}
