/* What the core says about models and engines, as tuples for tenure._records to dress. */
#include "native.h"

typedef PyObject *(*item_maker)(const void *items, size_t index);

static PyObject *tuple_of(item_maker make, const void *items, size_t count) {
  PyObject *tuple = PyTuple_New((Py_ssize_t)count);
  for (size_t i = 0; tuple && i < count; i++) {
    PyObject *item = make(items, i);
    if (!item || PyTuple_SetItem(tuple, (Py_ssize_t)i, item) < 0) {
      Py_CLEAR(tuple);
    }
  }
  return tuple;
}

static PyObject *text_at(const void *items, size_t index) {
  return text_from(((const char *const *)items)[index]);
}

static PyObject *integer_at(const void *items, size_t index) {
  return PyLong_FromLongLong(((const int64_t *)items)[index]);
}

static PyObject *float_at(const void *items, size_t index) {
  return PyFloat_FromDouble(((const float *)items)[index]);
}

static PyObject *model_at(const void *items, size_t index) {
  return PyLong_FromUnsignedLongLong(((const tn_model *)items)[index].id);
}

static PyObject *name_at(const void *items, size_t index) {
  PyObject *name = text_from(((const tn_spec *const *)items)[index]->name);
  if (name) {
    PyUnicode_InternInPlace(&name);
  }
  return name;
}

static PyObject *names_at(const void *items, size_t index) {
  const tn_signature *signature = ((const tn_signature *const *)items)[index];
  return Py_BuildValue("NN", tuple_of(name_at, signature->inputs, signature->input_count),
                       tuple_of(name_at, signature->outputs, signature->output_count));
}

PyObject *names_of(const tn_info *info) {
  return tuple_of(names_at, info->signatures, info->signature_count);
}

PyObject *spec_tuple(const tn_spec *spec) {
  size_t rank = spec->rank < 0 ? 0 : (size_t)spec->rank;
  return Py_BuildValue(
      "NNsisNNNNNNi", text_from(spec->name), text_from(spec->tensor_name), spec->type,
      (int)spec->kind, tn_dtype_name(spec->dtype), PyBool_FromLong(spec->optional),
      spec->rank < 0 ? Py_NewRef(Py_None) : tuple_of(integer_at, spec->shape, rank),
      tuple_of(text_at, spec->dim_names, rank),
      spec->item ? spec_tuple(spec->item) : Py_NewRef(Py_None),
      tuple_of(float_at, spec->scales, spec->scale_count),
      tuple_of(integer_at, spec->zero_points, spec->scale_count), spec->quantized_dimension);
}

static PyObject *spec_at(const void *items, size_t index) {
  return spec_tuple(((const tn_spec *const *)items)[index]);
}

static PyObject *signature_at(const void *items, size_t index) {
  const tn_signature *signature = ((const tn_signature *const *)items)[index];
  return Py_BuildValue("NNNN", text_from(signature->key),
                       tuple_of(spec_at, signature->inputs, signature->input_count),
                       tuple_of(spec_at, signature->outputs, signature->output_count),
                       tuple_of(spec_at, signature->weights, signature->weight_count));
}

static PyObject *metadata_at(const void *items, size_t index) {
  const tn_metadata *entry = ((const tn_metadata *const *)items)[index];
  return Py_BuildValue(
      "NNN", text_from(entry->key),
      PyBytes_FromStringAndSize(entry->value.data, (Py_ssize_t)entry->value.length),
      PyBool_FromLong(entry->custom));
}

static PyObject *packed_file_at(const void *items, size_t index) {
  const tn_packed_file *file = ((const tn_packed_file *const *)items)[index];
  return Py_BuildValue("NK", text_from(file->name), (unsigned long long)file->bytes);
}

static PyObject *info_tuple(const tn_info *info) {
  return Py_BuildValue("NNNNNNNINNNNNNN", text_from(info->name), text_from(info->path),
                       text_from(info->engine), text_from(info->engine_version),
                       tuple_of(signature_at, info->signatures, info->signature_count),
                       tuple_of(metadata_at, info->metadata, info->metadata_count),
                       tuple_of(text_at, info->delegates, info->delegate_count), info->threads,
                       PyBool_FromLong(info->stateful), PyBool_FromLong(info->isolated),
                       PyBool_FromLong(info->prepared), text_from(info->unprepared),
                       text_from(info->folder), tuple_of(text_at, info->files, info->file_count),
                       tuple_of(packed_file_at, info->packed_files, info->packed_file_count));
}

static PyObject *info_text(const tn_info *info) {
  char *json;
  tn_error error;
  PyObject *text =
      tn_info_json(info, &json, &error) == TN_OK ? text_from(json) : raise_error(&error);
  tn_free(json);
  return text;
}

static PyObject *with_info(PyObject *id, PyObject *(*translate)(const tn_info *)) {
  tn_model model = {PyLong_AsUnsignedLongLongMask(id)};
  tn_info *info;
  tn_error error;
  tn_status status;
  WITHOUT_GIL(status = tn_model_info(model, &info, &error));
  PyObject *result = status == TN_OK ? translate(info) : raise_error(&error);
  tn_free(info);
  return result;
}

static PyObject *model_info(PyObject *Py_UNUSED(module), PyObject *id) {
  return with_info(id, info_tuple);
}

static PyObject *model_json(PyObject *Py_UNUSED(module), PyObject *id) {
  return with_info(id, info_text);
}

static PyObject *model_version(PyObject *Py_UNUSED(module), PyObject *id) {
  tn_model model = {PyLong_AsUnsignedLongLongMask(id)};
  return PyLong_FromUnsignedLongLong(tn_model_version(model));
}

static PyObject *figure_of(const tn_figure *figure) {
  return Py_BuildValue("KKi", (unsigned long long)figure->now, (unsigned long long)figure->peak,
                       (int)figure->basis);
}

static PyObject *memory_of(PyObject *Py_UNUSED(module), PyObject *id) {
  tn_memory memory = {.size = sizeof memory};
  tn_error error;
  tn_status status = id == Py_None ? tn_process_memory(&memory, &error)
                                   : tn_model_memory((tn_model){PyLong_AsUnsignedLongLongMask(id)},
                                                     &memory, &error);
  if (status != TN_OK) {
    return raise_error(&error);
  }
  return Py_BuildValue("(NNNNNN)Ki", figure_of(&memory.total), figure_of(&memory.weights),
                       figure_of(&memory.scratch), figure_of(&memory.tensors),
                       figure_of(&memory.resident), figure_of(&memory.shared),
                       (unsigned long long)memory.limit, (int)memory.state);
}

static PyObject *stats_of(PyObject *Py_UNUSED(module), PyObject *id) {
  tn_stats stats = {.size = sizeof stats};
  tn_error error;
  tn_status status =
      id == Py_None ? tn_process_stats(&stats, &error)
                    : tn_model_stats((tn_model){PyLong_AsUnsignedLongLongMask(id)}, &stats, &error);
  if (status != TN_OK) {
    return raise_error(&error);
  }
  return Py_BuildValue("KKKKKdd", (unsigned long long)stats.runs,
                       (unsigned long long)stats.failures, (unsigned long long)stats.resumes,
                       (unsigned long long)stats.sheds, (unsigned long long)stats.reloads,
                       (double)stats.running_ns / 1e9, (double)stats.waiting_ns / 1e9);
}

static PyObject *metrics(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
  char *text;
  tn_error error;
  tn_status status;
  WITHOUT_GIL(status = tn_metrics(&text, &error));
  PyObject *result = status == TN_OK ? text_from(text) : raise_error(&error);
  tn_free(text);
  return result;
}

static PyObject *live_models(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
  for (size_t capacity = 64;;) {
    tn_model *models = PyMem_Calloc(capacity, sizeof *models);
    if (!models) {
      return PyErr_NoMemory();
    }
    size_t count = tn_model_list(models, capacity);
    PyObject *ids = count <= capacity ? tuple_of(model_at, models, count) : NULL;
    PyMem_Free(models);
    if (count <= capacity) {
      return ids;
    }
    capacity = 2 * count;
  }
}

static PyObject *engine_name_at(const void *Py_UNUSED(items), size_t index) {
  return text_from(tn_engine_name(index));
}

static PyObject *engine_names(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
  size_t count = 0;
  while (tn_engine_name(count)) {
    count++;
  }
  return tuple_of(engine_name_at, NULL, count);
}

static PyObject *start_engine(PyObject *Py_UNUSED(module), PyObject *args) {
  const char *name;
  const char *library = NULL;
  if (!PyArg_ParseTuple(args, "s|y", &name, &library)) {
    return NULL;
  }
  tn_engine_info *info;
  tn_error error;
  tn_status status;
  WITHOUT_GIL(status = tn_engine_start(name, library, &info, &error));
  if (status != TN_OK) {
    return raise_error(&error);
  }
  PyObject *engine = Py_BuildValue("NNNN", text_from(info->name), text_from(info->version),
                                   text_from(info->library),
                                   tuple_of(text_at, info->delegates, info->delegate_count));
  tn_free(info);
  return engine;
}

int info_init(PyObject *module) {
  static PyMethodDef functions[] = {
      {"info", model_info, METH_O, NULL},
      {"info_json", model_json, METH_O, NULL},
      {"version", model_version, METH_O, NULL},
      {"memory", memory_of, METH_O, NULL},
      {"stats", stats_of, METH_O, NULL},
      {"metrics", metrics, METH_NOARGS, NULL},
      {"models", live_models, METH_NOARGS, NULL},
      {"engine_names", engine_names, METH_NOARGS, NULL},
      {"start_engine", start_engine, METH_VARARGS, NULL},
      {0},
  };
  return PyModule_AddFunctions(module, functions);
}
