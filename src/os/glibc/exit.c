/* A C++ library hands each static object's destructor to __cxa_atexit as it makes the object, which
 * may be in the middle of any run. So its import of that function is pointed at one of ours. */
#include <dlfcn.h>
#include <stdlib.h>

#include "os/exit.h"
#include "os/glibc/imports.h"
#include "os/glibc/statics.h"

extern int __cxa_atexit(void (*)(void *), void *, void *);

typedef struct {
  void (*destroy)(void *object);
  void *object;
} destructor;

static bool (*_Atomic ask)(void);

void tn__guard_statics(bool (*may_destroy)(void)) { ask = may_destroy; }

/* std::ios_base::Init's destructor destroys nothing. The last to run flushes the host's std::cout.
 * A host that is not position-independent has an address of its own for it. */
static bool only_flushes(void (*destroy)(void *)) {
  static const char name[] = "_ZNSt8ios_base4InitD1Ev";
  static bool found;
  static void *addresses[2];
  if (!found) {
    void *runtime = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
    addresses[0] = runtime ? dlsym(runtime, name) : NULL;
    addresses[1] = dlsym(RTLD_DEFAULT, name);
    found = true;
  }
  return (void *)destroy == addresses[0] || (void *)destroy == addresses[1];
}

static void destroy_if_allowed(void *context) {
  destructor *kept = context;
  bool allowed = !ask || ask();
  if (kept && (allowed || only_flushes(kept->destroy))) {
    kept->destroy(kept->object);
  }
  free(kept);
}

/* With no memory for a note, the object is simply never destroyed. */
static int register_guarded(void (*destroy)(void *), void *object, void *library) {
  destructor *kept = malloc(sizeof *kept);
  if (kept) {
    *kept = (destructor){destroy, object};
  }
  int failure = __cxa_atexit(destroy_if_allowed, kept, library);
  if (failure) {
    free(kept);
  }
  return failure;
}

void tn__statics_guard(const char *name) {
  if (tn__imports_redirect(name, "__cxa_atexit", (uintptr_t)register_guarded)) {
    __cxa_atexit(destroy_if_allowed, NULL, NULL); /* ahead of any that they have made already */
  }
}
