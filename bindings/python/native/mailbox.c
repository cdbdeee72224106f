/* Carries completions and events from tenure's threads, which must never wait for the GIL, to
 * Python threads that each sleep on a bell. */
#include <stdatomic.h>

#include "native.h"

static _Atomic uint64_t jobs_queue;
static PyObject *on_event;

static tn_bell *bell_of(bool for_jobs) {
  static tn_bell bells[2];
  return &bells[for_jobs];
}

static void wake(void *bell) { tn_bell_ring(bell); }

static PyObject *wait_for_mail(PyObject *Py_UNUSED(module), PyObject *for_jobs) {
  tn_bell *bell = bell_of(for_jobs == Py_True);
  WITHOUT_GIL(tn_bell_wait(bell));
  Py_RETURN_NONE;
}

static PyObject *open_queue(PyObject *Py_UNUSED(module), PyObject *which) {
  bool for_jobs = which == Py_True;
  tn_queue queue;
  tn_error error;
  if (tn_queue_create(wake, bell_of(for_jobs), &queue, &error) != TN_OK) {
    return raise_error(&error);
  }
  if (for_jobs) {
    jobs_queue = queue.id;
  }
  return PyLong_FromUnsignedLongLong(queue.id);
}

static PyObject *drain(PyObject *Py_UNUSED(module), PyObject *queue) {
  tn_queue_drain((tn_queue){PyLong_AsUnsignedLongLongMask(queue)});
  Py_RETURN_NONE;
}

static void discard_result(PyObject *result, PyObject *callback) {
  if (!result) {
    PyErr_WriteUnraisable(callback);
  }
  Py_XDECREF(result);
}

/* ---- Jobs ---- */

job *job_new(PyObject *subject, PyObject *callback) {
  job *self = PyMem_Calloc(1, sizeof *self);
  if (!self) {
    PyErr_NoMemory();
    return NULL;
  }
  self->subject = Py_NewRef(subject);
  self->callback = Py_NewRef(callback);
  return self;
}

static void job_free(job *self) {
  Py_DECREF(self->subject);
  Py_DECREF(self->callback);
  PyMem_Free(self);
}

static PyObject *take_exception(void) {
  PyObject *type;
  PyObject *exception;
  PyObject *traceback;
  PyErr_Fetch(&type, &exception, &traceback);
  PyErr_NormalizeException(&type, &exception, &traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return exception;
}

static void deliver_job(void *context) {
  job *self = context;
  PyObject *result = self->error.status != TN_OK ? raise_error(&self->error)
                     : self->finish              ? self->finish(self)
                                                 : Py_NewRef(Py_None);
  PyObject *exception = result ? Py_NewRef(Py_None) : take_exception();
  PyObject *callback = Py_NewRef(self->callback);
  job_free(self);
  discard_result(PyObject_CallFunctionObjArgs(callback, result ? result : Py_None, exception, NULL),
                 callback);
  Py_DECREF(callback);
  Py_XDECREF(result);
  Py_XDECREF(exception);
}

void job_done(void *context, const tn_result *result) {
  job *self = context;
  self->model = result->model;
  tn_result_keep(result, self->io, &self->error);
  /* Giving up would leave the caller waiting for ever. */
  while (tn_queue_post((tn_queue){jobs_queue}, deliver_job, self) == TN_NO_MEMORY) {
    sleep_ms(10);
  }
}

PyObject *job_submitted(job *submitted, tn_status status, const tn_error *error) {
  if (status != TN_OK) {
    job_free(submitted);
  }
  return none_or_raise(status, error);
}

/* ---- Events ---- */

static void deliver_event(void *listener, const tn_event *event) {
  discard_result(
      PyObject_CallFunction(on_event, "niKNiK", (Py_ssize_t)listener, (int)event->kind,
                            (unsigned long long)event->model.id, text_from(event->message),
                            (int)event->level, (unsigned long long)event->bytes),
      on_event);
}

static PyObject *add_listener(PyObject *Py_UNUSED(module), PyObject *args) {
  unsigned kinds;
  Py_ssize_t number;
  unsigned long long queue;
  PyObject *dispatch;
  if (!PyArg_ParseTuple(args, "IKOn", &kinds, &queue, &dispatch, &number)) {
    return NULL;
  }
  on_event = on_event ? on_event : Py_NewRef(dispatch);
  tn_listener listener;
  tn_error error;
  if (tn_listener_add_queued(kinds, (tn_queue){queue}, deliver_event, (void *)number, &listener,
                             &error) != TN_OK) {
    return raise_error(&error);
  }
  return PyLong_FromUnsignedLongLong(listener.id);
}

static PyObject *remove_listener(PyObject *Py_UNUSED(module), PyObject *id) {
  tn_listener listener = {PyLong_AsUnsignedLongLongMask(id)};
  WITHOUT_GIL(tn_listener_remove(listener));
  Py_RETURN_NONE;
}

int mailbox_init(PyObject *module) {
  static PyMethodDef functions[] = {
      {"open_queue", open_queue, METH_O, NULL},
      {"wait_for_mail", wait_for_mail, METH_O, NULL},
      {"drain", drain, METH_O, NULL},
      {"add_listener", add_listener, METH_VARARGS, NULL},
      {"remove_listener", remove_listener, METH_O, NULL},
      {0},
  };
  return PyModule_AddFunctions(module, functions);
}
