#include "os/unwinder.h"

enum { GO_ON = 0, STOP = 4, END_OF_STACK = 5 }; /* of the C++ ABI's _Unwind_Reason_Code */

static int (*backtrace)(int (*visit)(void *frame, void *context), void *context);
static uintptr_t (*function_of)(void *frame);
static void (*throw_bad_alloc)(void);

bool tn__unwinder_find(void *(*find)(void *, const char *name), void *library) {
  backtrace = find(library, "_Unwind_Backtrace");
  function_of = find(library, "_Unwind_GetRegionStart");
  throw_bad_alloc = find(library, "_ZSt17__throw_bad_allocv");
  return backtrace && function_of;
}

typedef struct {
  bool (*visit)(void *, uintptr_t function);
  void *context;
} visitor;

static int visit_frame(void *frame, void *context) {
  const visitor *given = context;
  return given->visit(given->context, function_of(frame)) ? GO_ON : STOP;
}

__attribute__((noinline)) bool tn__walk_stack(bool (*visit)(void *, uintptr_t function),
                                              void *context) {
  return backtrace(visit_frame, &(visitor){visit, context}) == END_OF_STACK;
}

void tn__throw_bad_alloc(void) {
  if (throw_bad_alloc) {
    throw_bad_alloc();
  }
}
