/* Values, and the NumPy arrays that view them. */
#include "native.h"

/* One reference to a tn_value. It is the `base` of every array that views the value. */
typedef struct value_object {
  PyObject_HEAD tn_value value;
  bool adopted;
} value_object;

static PyTypeObject *value_type;

/* A DLPack deleter takes the GIL, which an engine's thread must not wait for. They wait here. */
static tn_queue deleters;

static const int numpy_types[] = {
    [TN_DTYPE_UNKNOWN] = NPY_NOTYPE,  [TN_FLOAT32] = NPY_FLOAT32, [TN_FLOAT64] = NPY_FLOAT64,
    [TN_FLOAT16] = NPY_FLOAT16,       [TN_BFLOAT16] = NPY_NOTYPE, [TN_INT8] = NPY_INT8,
    [TN_INT16] = NPY_INT16,           [TN_INT32] = NPY_INT32,     [TN_INT64] = NPY_INT64,
    [TN_UINT8] = NPY_UINT8,           [TN_UINT16] = NPY_UINT16,   [TN_UINT32] = NPY_UINT32,
    [TN_UINT64] = NPY_UINT64,         [TN_BOOL] = NPY_BOOL,       [TN_COMPLEX64] = NPY_COMPLEX64,
    [TN_COMPLEX128] = NPY_COMPLEX128,
};
static PyArray_Descr *descriptors[TN_COMPLEX128 + 1];
static tn_dtype dtypes[NPY_NTYPES_LEGACY];

_Static_assert(sizeof(npy_intp) == sizeof(int64_t), "shapes pass between NumPy and tenure as is");

static PyObject *value_new(tn_value value) {
  value_object *self = PyObject_New(value_object, value_type);
  if (!self) {
    tn_value_release(value);
    return NULL;
  }
  self->value = value;
  self->adopted = false;
  return (PyObject *)self;
}

static void value_dealloc(value_object *self) {
  tn_value_release(self->value);
  if (self->adopted) {
    tn_queue_drain(deleters);
  }
  PyObject_Free(self);
  Py_DECREF(value_type);
}

static tn_value_info info_of(tn_value held) {
  tn_value_info info = {.size = sizeof info};
  tn_value_get(held, &info, NULL);
  return info;
}

static PyObject *view(PyObject *base, const tn_value_info *info, PyArray_Descr *descriptor,
                      uint32_t rank, const int64_t *shape) {
  int flags = info->flags & TN_TENSOR_READ_ONLY ? NPY_ARRAY_CARRAY_RO : NPY_ARRAY_CARRAY;
  Py_INCREF((PyObject *)descriptor);
  PyObject *array = PyArray_NewFromDescr(&PyArray_Type, descriptor, (int)rank,
                                         (const npy_intp *)shape, NULL, info->data, flags, NULL);
  if (array && PyArray_SetBaseObject((PyArrayObject *)array, Py_NewRef(base)) < 0) {
    Py_CLEAR(array);
  }
  return array;
}

PyObject *value_to_python(tn_value value) {
  tn_value_info info = info_of(value);
  PyObject *base = value_new(value);
  if (!base) {
    return NULL;
  }
  ((value_object *)base)->adopted = info.owner == TN_OWNER_ADOPTED;
  if (info.kind != TN_KIND_TENSOR || info.dtype > TN_COMPLEX128 || !descriptors[info.dtype]) {
    return base;
  }
  PyObject *array = view(base, &info, descriptors[info.dtype], info.rank, info.shape);
  Py_DECREF(base);
  return array;
}

tn_dtype array_dtype(PyObject *object) {
  if (!PyArray_Check(object)) {
    return TN_DTYPE_UNKNOWN;
  }
  PyArrayObject *array = (PyArrayObject *)object;
  int number = PyArray_TYPE(array);
  if (number >= 0 && number < NPY_NTYPES_LEGACY) {
    return dtypes[number];
  }
  /* ml_dtypes spells its types as tenure does, but gives a whole byte to the packed ones. */
  PyObject *name = PyObject_GetAttrString((PyObject *)PyArray_DESCR(array), "name");
  const char *text = name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
  tn_dtype dtype = text ? tn_dtype_from_name(text) : TN_DTYPE_UNKNOWN;
  Py_XDECREF(name);
  PyErr_Clear();
  bool whole = dtype != TN_STRING && tn_dtype_bits(dtype) == 8 * (size_t)PyArray_ITEMSIZE(array);
  return whole ? dtype : TN_DTYPE_UNKNOWN;
}

static bool views_whole(PyArrayObject *array, tn_value value) {
  tn_value_info info = info_of(value);
  return info.data == PyArray_DATA(array) && PyArray_ISCARRAY_RO(array) &&
         info.dtype == array_dtype((PyObject *)array) && (int)info.rank == PyArray_NDIM(array) &&
         (!info.rank || !memcmp(info.shape, PyArray_DIMS(array), info.rank * sizeof(int64_t)));
}

bool value_behind(PyObject *object, tn_value *value) {
  PyObject *base = PyArray_CheckExact(object) ? PyArray_BASE((PyArrayObject *)object) : object;
  if (!base || Py_TYPE(base) != value_type) {
    return false;
  }
  tn_value found = ((value_object *)base)->value;
  if (base != object && !views_whole((PyArrayObject *)object, found)) {
    return false;
  }
  tn_value_retain(found);
  *value = found;
  return true;
}

int array_to_value(PyArrayObject *array, tn_dtype dtype, const char *name, bool *copy,
                   tn_value *value) {
  tn_tensor_options options = {
      .size = sizeof options,
      .dtype = dtype,
      .rank = (uint32_t)PyArray_NDIM(array),
      .shape = (const int64_t *)PyArray_DIMS(array),
      .buffer = {.data = PyArray_DATA(array), .bytes = (size_t)PyArray_ITEMSIZE(array)},
      .name = name,
  };
  for (uint32_t i = 0; i < options.rank; i++) {
    options.buffer.bytes *= (size_t)options.shape[i];
  }
  tn_error error;
  tn_status status;
  *copy = *copy || !PyArray_ISCARRAY_RO(array);
  if (*copy) {
    /* Once the GIL is released, another thread may give the array a new shape. */
    int64_t shape[NPY_MAXDIMS];
    int64_t strides[NPY_MAXDIMS];
    for (uint32_t i = 0; i < options.rank; i++) {
      shape[i] = options.shape[i];
      strides[i] = PyArray_STRIDE(array, (int)i);
    }
    options.shape = shape;
    options.strides = PyArray_IS_C_CONTIGUOUS(array) ? NULL : strides;
    options.flags = PyArray_ISBYTESWAPPED(array) ? TN_TENSOR_SWAPPED : 0;
    WITHOUT_GIL(status = tn_tensor_create(&options, value, &error));
  } else {
    options.buffer.owner = TN_OWNER_BORROWED;
    options.flags = PyArray_ISWRITEABLE(array) ? 0 : TN_TENSOR_READ_ONLY;
    status = tn_tensor_create(&options, value, &error);
  }
  if (status != TN_OK) {
    raise_error(&error);
    return -1;
  }
  return 0;
}

/* ---- Value's methods, for what NumPy cannot show by itself ---- */

static PyObject *value_describe(value_object *self, PyObject *Py_UNUSED(unused)) {
  tn_value_info info = info_of(self->value);
  return Py_BuildValue("isN", (int)info.kind, tn_dtype_name(info.dtype),
                       PyArray_IntTupleFromIntp((int)info.rank, (const npy_intp *)info.shape));
}

static PyObject *value_bytes(value_object *self, PyObject *Py_UNUSED(unused)) {
  tn_value_info info = info_of(self->value);
  int64_t length = info.dtype == TN_STRING ? 0 : (int64_t)info.bytes;
  return view((PyObject *)self, &info, descriptors[TN_UINT8], 1, &length);
}

static PyObject *item_at(const tn_value_info *info, size_t index) {
  if (info->kind == TN_KIND_TENSOR) {
    const tn_string *string = (const tn_string *)info->data + index;
    return PyUnicode_DecodeUTF8(string->data, (Py_ssize_t)string->length, "surrogateescape");
  }
  tn_value_retain(info->items[index]);
  return value_to_python(info->items[index]);
}

static PyObject *value_items(value_object *self, PyObject *Py_UNUSED(unused)) {
  tn_value_info info = info_of(self->value);
  size_t count = info.kind != TN_KIND_TENSOR || info.dtype == TN_STRING ? info.count : 0;
  PyObject *items = PyList_New((Py_ssize_t)count);
  for (size_t i = 0; items && i < count; i++) {
    PyObject *item = item_at(&info, i);
    if (!item || PyList_SetItem(items, (Py_ssize_t)i, item) < 0) {
      Py_CLEAR(items);
    }
  }
  return items;
}

/* ---- Making values ---- */

static PyObject *created(tn_status status, const tn_value *value, const tn_error *error) {
  return status == TN_OK ? value_new(*value) : raise_error(error);
}

static PyObject *make_tensor(PyObject *Py_UNUSED(module), PyObject *args) {
  PyArrayObject *array;
  const char *wanted;
  if (!PyArg_ParseTuple(args, "O!z", &PyArray_Type, &array, &wanted)) {
    return NULL;
  }
  tn_dtype dtype = array_dtype((PyObject *)array);
  if (dtype == TN_DTYPE_UNKNOWN) {
    return raise_invalid("no model takes the dtype %S", PyArray_DESCR(array));
  }
  bool converts = wanted && tn_dtype_from_name(wanted) != dtype;
  bool copy = !converts;
  tn_value given;
  if (array_to_value(array, dtype, NULL, &copy, &given) < 0) {
    return NULL;
  }
  if (!converts) {
    return value_new(given);
  }
  tn_value converted;
  tn_error error;
  tn_status status = tn_tensor_convert(given, tn_dtype_from_name(wanted), &converted, &error);
  tn_value_release(given);
  return created(status, &converted, &error);
}

static PyObject *create_with_shape(tn_tensor_options options, PyObject *shape) {
  npy_intp dims[TN_MAX_RANK];
  int rank = PyArray_IntpFromSequence(shape, dims, TN_MAX_RANK);
  if (rank < 0) {
    return NULL;
  }
  options.size = sizeof options;
  options.rank = (uint32_t)rank; /* the core refuses too high a rank before it reads the shape */
  options.shape = (const int64_t *)dims;
  tn_value value;
  tn_error error;
  tn_status status = tn_tensor_create(&options, &value, &error);
  return status == TN_OK ? value_to_python(value) : raise_error(&error);
}

static PyObject *make_zeros(PyObject *Py_UNUSED(module), PyObject *args) {
  const char *dtype;
  PyObject *shape;
  int shared;
  if (!PyArg_ParseTuple(args, "sOp", &dtype, &shape, &shared)) {
    return NULL;
  }
  tn_tensor_options options = {.dtype = tn_dtype_from_name(dtype),
                               .flags = shared ? TN_TENSOR_SHARED : 0};
  return create_with_shape(options, shape);
}

static PyObject *make_strings(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *items;
  PyObject *shape;
  if (!PyArg_ParseTuple(args, "O!O", &PyTuple_Type, &items, &shape)) {
    return NULL;
  }
  size_t count = (size_t)PyTuple_Size(items);
  tn_string *strings = PyMem_Calloc(count + 1, sizeof *strings);
  if (!strings) {
    return PyErr_NoMemory();
  }
  size_t filled = 0;
  char *data;
  Py_ssize_t length;
  while (filled < count &&
         PyBytes_AsStringAndSize(PyTuple_GetItem(items, (Py_ssize_t)filled), &data, &length) == 0) {
    strings[filled++] = (tn_string){data, (size_t)length};
  }
  tn_tensor_options options = {.dtype = TN_STRING,
                               .buffer = {.data = strings, .bytes = count * sizeof *strings}};
  PyObject *tensor = filled == count ? create_with_shape(options, shape) : NULL;
  PyMem_Free(strings);
  return tensor;
}

static PyObject *make_container(PyObject *Py_UNUSED(module), PyObject *args) {
  int kind;
  PyObject *items;
  if (!PyArg_ParseTuple(args, "iO!", &kind, &PyList_Type, &items)) {
    return NULL;
  }
  size_t count = (size_t)PyList_Size(items);
  tn_value *values = PyMem_Calloc(count + 1, sizeof *values);
  if (!values) {
    return PyErr_NoMemory();
  }
  for (size_t i = 0; i < count; i++) {
    PyObject *item = PyList_GetItem(items, (Py_ssize_t)i);
    if (Py_TYPE(item) == value_type) {
      values[i] = ((value_object *)item)->value;
    }
  }
  tn_value value;
  tn_error error;
  tn_status status = tn_value_create((tn_kind)kind, values, count, &value, &error);
  PyMem_Free(values);
  return created(status, &value, &error);
}

static PyObject *from_dlpack(PyObject *Py_UNUSED(module), PyObject *capsule) {
  if (!PyCapsule_IsValid(capsule, "dltensor_versioned")) {
    Py_RETURN_NONE;
  }
  struct DLManagedTensorVersioned *source = PyCapsule_GetPointer(capsule, "dltensor_versioned");
  PyCapsule_SetName(capsule, "used_dltensor_versioned");
  tn_value value;
  tn_error error;
  tn_status status = tn_tensor_from_dlpack(source, deleters, &value, &error);
  tn_queue_drain(deleters);
  if (status != TN_OK) {
    return raise_error(&error);
  }
  PyObject *copied = info_of(value).owner == TN_OWNER_TENURE ? Py_True : Py_False;
  return Py_BuildValue("NO", value_to_python(value), copied);
}

int value_init(PyObject *module) {
  static PyMethodDef methods[] = {
      {"describe", METHOD(value_describe), METH_NOARGS, NULL},
      {"bytes", METHOD(value_bytes), METH_NOARGS, NULL},
      {"items", METHOD(value_items), METH_NOARGS, NULL},
      {0},
  };
  static PyType_Slot slots[] = {{Py_tp_dealloc, value_dealloc}, {Py_tp_methods, methods}, {0}};
  static PyType_Spec spec = {"tenure._native.Value", sizeof(value_object), 0,
                             Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  static PyMethodDef functions[] = {
      {"tensor", make_tensor, METH_VARARGS, NULL},
      {"zeros", make_zeros, METH_VARARGS, NULL},
      {"strings", make_strings, METH_VARARGS, NULL},
      {"container", make_container, METH_VARARGS, NULL},
      {"from_dlpack", from_dlpack, METH_O, NULL},
      {0},
  };
  for (tn_dtype dtype = 0; dtype <= TN_COMPLEX128; dtype++) {
    if (numpy_types[dtype] != NPY_NOTYPE) {
      descriptors[dtype] = PyArray_DescrFromType(numpy_types[dtype]);
      dtypes[numpy_types[dtype]] = dtype;
    }
  }
  /* Of C's three widest integers, two have the same size, and which two depends on the system. */
  dtypes[NPY_INT] = TN_INT32;
  dtypes[NPY_UINT] = TN_UINT32;
  dtypes[NPY_LONG] = sizeof(long) == 4 ? TN_INT32 : TN_INT64;
  dtypes[NPY_ULONG] = sizeof(long) == 4 ? TN_UINT32 : TN_UINT64;
  dtypes[NPY_LONGLONG] = TN_INT64;
  dtypes[NPY_ULONGLONG] = TN_UINT64;

  tn_error error;
  if (tn_queue_create(NULL, NULL, &deleters, &error) != TN_OK) {
    raise_error(&error);
    return -1;
  }
  value_type = add_type(module, &spec);
  return value_type ? PyModule_AddFunctions(module, functions) : -1;
}
