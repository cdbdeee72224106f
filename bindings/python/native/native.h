/* What the extension's files share. Everything here needs the GIL, unless it says otherwise. */
#ifndef TENURE_PYTHON_NATIVE_H
#define TENURE_PYTHON_NATIVE_H

#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdlib.h>
#include <string.h>

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#define NPY_TARGET_VERSION NPY_1_23_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL tenure_numpy
#ifndef IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "tenure.h"

#define WITHOUT_GIL(statement)                   \
  do {                                           \
    PyThreadState *thread = PyEval_SaveThread(); \
    statement;                                   \
    PyEval_RestoreThread(thread);                \
  } while (0)

#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* The headers of 3.12 take None to be immortal even when asked for the ABI of 3.11. */
#undef Py_RETURN_NONE
#define Py_RETURN_NONE return Py_NewRef(Py_None)

/* ---- posix/system.c, windows/system.c ---- */

/* Has SIGINT also call cancel_main_run. Before every run, since signal.signal() undoes it. */
void watch_for_interrupts(void);
/* These two need no GIL. */
uint64_t now_ms(void);
void sleep_ms(unsigned milliseconds);

/* ---- support.c ---- */

/* Each of these sets an exception and returns NULL. */
PyObject *raise_status(tn_status status, const char *message);
PyObject *raise_error(const tn_error *error);
PyObject *raise_invalid(const char *format, ...);

/* None, or else NULL with the error raised. */
PyObject *none_or_raise(tn_status status, const tn_error *error);
/* UTF-8 that lives as long as `object`. `what` names the argument in an error. */
const char *text_of(PyObject *object, const char *what);
/* Never fails on bad UTF-8: the bytes are kept as surrogates. NULL gives None. */
PyObject *text_from(const char *text);
/* From a tuple of keys and values in turn, which the result points into. Use PyMem_Free. */
tn_setting *settings_of(PyObject *flat, size_t *count);
/* From seconds, or None for never. */
int duration_of(PyObject *seconds, const char *name, uint64_t *duration);
/* Zero, the core's word for the default, for None. */
int amount_of(PyObject *given, tn_amount_kind kind, const char *name, double *amount);
PyObject *import_from(const char *module, const char *name);
PyTypeObject *add_type(PyObject *module, PyType_Spec *spec);
/* The last step of a tp_dealloc. */
void free_object(PyObject *object);

/* ---- value.c ---- */

int value_init(PyObject *module);
/* Takes over the reference: a NumPy array where NumPy has the dtype, and otherwise a Value. */
PyObject *value_to_python(tn_value value);
/* A new reference to the Value that `object` is, or to the whole of the one that it views. */
bool value_behind(PyObject *object, tn_value *value);
/* TN_DTYPE_UNKNOWN unless `object` is an array whose elements tenure can read as they are. */
tn_dtype array_dtype(PyObject *object);
/* Borrows the array's memory if `*copy` is false and its layout allows; otherwise sets `*copy`. */
int array_to_value(PyArrayObject *array, tn_dtype dtype, const char *name, bool *copy,
                   tn_value *value);

/* ---- handle.c, load.c, info.c ---- */

/* The base class of tenure.Model. It has one hold on the model, from the load until it is freed. */
typedef struct handle {
  PyObject_HEAD tn_model model; /* zero until loaded */
  tn_info *info;    /* replaced by handle_refresh, so not to be used across a call into Python */
  uint64_t version; /* of `info` */
  PyObject *names;  /* for each signature, its inputs' and its outputs'; a reload keeps them */
} handle;

extern PyTypeObject *handle_type;
int handle_init(PyObject *module);
/* Takes over one hold, whatever happens. */
int handle_attach(handle *self, tn_model model);
/* Brings `info` up to date. A model that is gone keeps its last one. */
int handle_refresh(handle *self);
PyObject *handle_load(handle *self, PyObject *args);
PyObject *names_of(const tn_info *info);
PyObject *spec_tuple(const tn_spec *spec);
int info_init(PyObject *module);

/* ---- run.c ---- */

int run_init(PyObject *module);
PyObject *handle_run(handle *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords);
PyObject *handle_prepare(handle *self, PyObject *args);

/* ---- cancel.c ---- */

typedef struct token {
  PyObject_HEAD tn_token token;
  bool cancelled;
} token;

extern PyTypeObject *token_type;
int cancel_init(PyObject *module);
/* From a signal handler, on any thread. */
void cancel_main_run(void);
/* tn_model_run without the GIL, ended early by `cancel` (may be NULL) or by Ctrl-C. */
int run_interruptibly(handle *self, tn_run *run, token *cancel);
/* The same for tn_model_load, and Ctrl-C alone. */
int load_interruptibly(tn_load_options *options, tn_model *model);

/* ---- mailbox.c ---- */

/* Work on tenure's threads, whose end is reported to Python on the mailbox's thread. */
typedef struct job {
  PyObject *subject;
  PyObject *callback; /* called with the result, or None, and the exception, or None */
  tn_io *io;          /* a run's inputs and outputs, which are filled in on tenure's thread */
  PyObject *(*finish)(struct job *job);
  void *context;
  tn_model model;
  tn_error error;
} job;

int mailbox_init(PyObject *module);
job *job_new(PyObject *subject, PyObject *callback);
void job_done(void *context, const tn_result *result);
/* Takes the submitting call's outcome, and frees a job that was refused. */
PyObject *job_submitted(job *submitted, tn_status status, const tn_error *error);

#endif
