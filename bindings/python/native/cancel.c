/* Ending a run or a load early: tokens, and Ctrl-C.
 *
 * Python's own SIGINT handler only sets a flag, which nobody reads while the main thread is inside
 * an engine. So ours stands in front of it, and also cancels the token that the main thread's runs
 * carry. It stays there between runs, which saves each of them a system call. */
#include <signal.h>
#include <stdatomic.h>

#include "native.h"

PyTypeObject *token_type;

static unsigned long main_thread;
static _Atomic uint64_t main_token;
static _Atomic uint64_t spent_token;
static token *callers_token; /* given to the run that the main thread is in */

static PyObject *getsignal;
static PyObject *sigint;
static PyObject *default_handler;

void cancel_main_run(void) {
  uint64_t id = main_token;
  spent_token = id;
  tn_token_cancel((tn_token){id});
}

static bool interrupt_is_sure_to_raise(void) {
  PyObject *handler = PyObject_CallFunctionObjArgs(getsignal, sigint, NULL);
  bool is_default = handler == default_handler;
  Py_XDECREF(handler);
  PyErr_Clear();
  return is_default;
}

/* Replaces a token that has been cancelled, and runs the Python handlers that are due. */
static int renew_main_token(void) {
  /* A handler on another thread may still be using the last one, so each is released a turn late.
   */
  static tn_token retired;
  while (main_token == spent_token) {
    tn_token fresh;
    tn_error error;
    if (tn_token_create(&fresh, &error) != TN_OK) {
      raise_error(&error);
      return -1;
    }
    tn_token_release(retired);
    retired.id = atomic_exchange(&main_token, fresh.id);
    if (PyErr_CheckSignals() < 0) {
      return -1;
    }
  }
  return 0;
}

static int run_once(handle *self, const tn_run *run) {
  tn_error error;
  tn_status status;
  WITHOUT_GIL(status = tn_model_run(self->model, run, &error));
  if (status != TN_OK) {
    raise_error(&error);
    return -1;
  }
  return 0;
}

int load_interruptibly(tn_load_options *options, tn_model *model) {
  bool hears_signals = PyThread_get_thread_ident() == main_thread;
  tn_error error;
  tn_status status;
  do {
    if (hears_signals) {
      if (renew_main_token() < 0) {
        return -1;
      }
      watch_for_interrupts();
      options->token.id = main_token;
    }
    WITHOUT_GIL(status = tn_model_load(options, model, &error));
  } while (status == TN_CANCELLED && hears_signals && spent_token == options->token.id);
  if (status != TN_OK) {
    raise_error(&error);
    return -1;
  }
  return 0;
}

int run_interruptibly(handle *self, tn_run *run, token *cancel) {
  run->token = cancel ? cancel->token : (tn_token){0};
  if (PyThread_get_thread_ident() != main_thread) {
    return run_once(self, run);
  }
  for (uint64_t deadline = run->timeout_ms ? now_ms() + run->timeout_ms : 0;;) {
    if (renew_main_token() < 0 || handle_refresh(self) < 0) {
      return -1;
    }
    watch_for_interrupts();
    /* A handler that does not raise has the run start again, which state would not survive. */
    if ((cancel && cancel->cancelled) || (self->info->stateful && !interrupt_is_sure_to_raise())) {
      return run_once(self, run);
    }
    tn_run attempt = *run;
    attempt.token.id = main_token;
    callers_token = cancel;
    tn_error error;
    tn_status status;
    WITHOUT_GIL(status = tn_model_run(self->model, &attempt, &error));
    callers_token = NULL;
    if (status == TN_OK) {
      return 0;
    }
    if (PyErr_CheckSignals() < 0) {
      return -1;
    }
    if (status != TN_CANCELLED || spent_token != attempt.token.id) {
      raise_error(&error);
      return -1;
    }
    if (deadline) {
      uint64_t now = now_ms();
      run->timeout_ms = deadline > now ? deadline - now : 1;
    }
  }
}

static PyObject *token_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  static char *no_keywords[] = {NULL};
  if (!PyArg_ParseTupleAndKeywords(args, keywords, ":Token", no_keywords)) {
    return NULL;
  }
  token *self = (token *)PyType_GenericAlloc(type, 0);
  tn_error error;
  if (self && tn_token_create(&self->token, &error) != TN_OK) {
    Py_DECREF(self);
    return raise_error(&error);
  }
  return (PyObject *)self;
}

static void token_dealloc(token *self) {
  tn_token_release(self->token);
  free_object((PyObject *)self);
}

static PyObject *token_cancel(token *self, PyObject *Py_UNUSED(unused)) {
  self->cancelled = true;
  tn_token_cancel(self->token);
  if (self == callers_token) {
    cancel_main_run();
  }
  Py_RETURN_NONE;
}

static PyObject *token_cancelled(token *self, void *Py_UNUSED(closure)) {
  return PyBool_FromLong(self->cancelled);
}

static PyObject *set_main_thread(PyObject *Py_UNUSED(module), PyObject *ident) {
  main_thread = PyLong_AsUnsignedLongMask(ident);
  callers_token = NULL;
  return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

int cancel_init(PyObject *module) {
  static PyMethodDef methods[] = {
      {"cancel", METHOD(token_cancel), METH_NOARGS,
       "cancel($self, /)\n--\n\nCancel the runs that carry this token, now and later."},
      {0},
  };
  static PyGetSetDef properties[] = {
      {"cancelled", (getter)token_cancelled, NULL, "Whether cancel() has been called.", NULL},
      {0},
  };
  static PyType_Slot slots[] = {
      {Py_tp_doc, "Token()\n--\n\nCancels runs from another thread."},
      {Py_tp_new, token_new},
      {Py_tp_dealloc, token_dealloc},
      {Py_tp_methods, methods},
      {Py_tp_getset, properties},
      {0},
  };
  static PyType_Spec spec = {"tenure.Token", sizeof(token), 0, 0, slots};
  static PyMethodDef functions[] = {{"set_main_thread", set_main_thread, METH_O, NULL}, {0}};

  /* signal.getsignal is this one, wrapped in a slow conversion to an enum. */
  getsignal = import_from("_signal", "getsignal");
  default_handler = getsignal ? import_from("_signal", "default_int_handler") : NULL;
  sigint = default_handler ? PyLong_FromLong(SIGINT) : NULL;
  token_type = sigint ? add_type(module, &spec) : NULL;
  return token_type ? PyModule_AddFunctions(module, functions) : -1;
}
