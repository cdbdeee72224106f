/* Errors, text and other small translations. */
#include "native.h"

int duration_of(PyObject *seconds, const char *name, uint64_t *duration) {
  if (seconds == Py_None) {
    return 0;
  }
  double number = PyFloat_AsDouble(seconds);
  if (PyErr_Occurred() || tn_duration(name, 1000 * number, duration, NULL) != TN_OK) {
    PyErr_Clear();
    raise_invalid("%s must be a number of seconds from 0 up, not %R", name, seconds);
    return -1;
  }
  return 0;
}

int amount_of(PyObject *given, tn_amount_kind kind, const char *name, double *amount) {
  *amount = 0;
  if (given == Py_None) {
    return 0;
  }
  double number = PyFloat_AsDouble(given);
  if (PyErr_Occurred() || PyBool_Check(given)) {
    PyErr_Clear();
    raise_invalid("%s must be a number or None, not %R", name, given);
    return -1;
  }
  tn_error error;
  if (tn_amount(kind, name, number, amount, &error) != TN_OK) {
    raise_error(&error);
    return -1;
  }
  return 0;
}

PyObject *import_from(const char *module, const char *name) {
  PyObject *imported = PyImport_ImportModule(module);
  PyObject *found = imported ? PyObject_GetAttrString(imported, name) : NULL;
  Py_XDECREF(imported);
  return found;
}

static PyObject *raise_text(tn_status status, PyObject *message) {
  static PyObject *error_for;
  if (message && !error_for) {
    error_for = import_from("tenure._errors", "error_for");
  }
  PyObject *exception =
      message && error_for ? PyObject_CallFunction(error_for, "sO", tn_status_name(status), message)
                           : NULL;
  if (exception) {
    PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
  }
  Py_XDECREF(exception);
  Py_XDECREF(message);
  return NULL;
}

PyObject *raise_status(tn_status status, const char *message) {
  return raise_text(status, text_from(message));
}

PyObject *raise_error(const tn_error *error) { return raise_status(error->status, error->message); }

PyObject *raise_invalid(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  PyObject *message = PyUnicode_FromFormatV(format, arguments);
  va_end(arguments);
  return raise_text(TN_INVALID_ARGUMENT, message);
}

PyObject *none_or_raise(tn_status status, const tn_error *error) {
  return status == TN_OK ? Py_NewRef(Py_None) : raise_error(error);
}

const char *text_of(PyObject *object, const char *what) {
  if (!PyUnicode_CheckExact(object) && !PyUnicode_Check(object)) {
    raise_invalid("%s must be a str, not %R", what, object);
    return NULL;
  }
  Py_ssize_t length;
  const char *text = PyUnicode_AsUTF8AndSize(object, &length);
  if (!text || strlen(text) != (size_t)length) {
    PyErr_Clear();
    raise_invalid("%s cannot hold a NUL or a lone surrogate, as %R does", what, object);
    return NULL;
  }
  return text;
}

PyObject *text_from(const char *text) {
  return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape")
              : Py_NewRef(Py_None);
}

tn_setting *settings_of(PyObject *flat, size_t *count) {
  Py_ssize_t length = PyTuple_Size(flat);
  if (length < 0) {
    return NULL;
  }
  *count = (size_t)length / 2;
  tn_setting *settings = PyMem_Calloc(*count + 1, sizeof *settings);
  if (!settings) {
    PyErr_NoMemory();
    return NULL;
  }
  for (Py_ssize_t i = 0; i < length / 2; i++) {
    settings[i].key = text_of(PyTuple_GetItem(flat, 2 * i), "A setting's key");
    if (settings[i].key) {
      settings[i].value = text_of(PyTuple_GetItem(flat, 2 * i + 1), "A setting's value");
    }
    if (!settings[i].value) {
      PyMem_Free(settings);
      return NULL;
    }
  }
  return settings;
}

PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
  PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
  if (type && PyModule_AddType(module, type) < 0) {
    Py_CLEAR(type);
  }
  return type;
}

void free_object(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
  Py_DECREF(type);
}
