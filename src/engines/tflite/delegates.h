/* Making and deleting the classic engine's delegates. */
#ifndef TN_TFLITE_DELEGATES_H
#define TN_TFLITE_DELEGATES_H

#include "engines/tflite/api.h"
#include "engines/tflite_shared/base.h"

typedef struct {
  tfl_delegate *handle;
  void (*destroy)(tfl_delegate *handle);
} tn_made_delegate;

/* Looks for the delegates that the library has, and lists them. */
void tn__tflite_delegates_start(const tn_symbols *symbols, tn_library *library);
bool tn__tflite_delegates_bind_thread(const tn_load_options *options);
tn_status tn__tflite_delegate_check(const tn_delegate *wanted, tn_error *error);

/* Leaves `made->handle` NULL, with the reason in `why`, if there is no such delegate here. */
tn_status tn__tflite_delegate_make(const tn_delegate *wanted, uint32_t threads,
                                   tn_made_delegate *made, char *why, size_t why_size,
                                   tn_error *error);
/* Only after the interpreter that used it. Does nothing the second time. */
void tn__tflite_delegate_delete(tn_made_delegate *made);
/* Whether the library's XNNPACK can keep its weights with us. */
bool tn__tflite_has_provider(void);
/* As tn__tflite_take_xnnpack. */
tfl_delegate *tn__tflite_wrap_xnnpack(tn_tflite_base *base, tfl_delegate *xnnpack);
/* In a forked child. Returns whether the delegate can now be deleted. */
bool tn__tflite_forget_xnnpack_pool(tfl_delegate *xnnpack);

#endif
