/* A library's imports of the allocator are pointed at functions that call the same allocator, and
 * tell the tally. No block is changed, so any code may still free any block. */
#include "os/glibc/allocations.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "os/glibc/imports.h"
#include "os/heap.h"
#include "os/tally.h"

const bool tn__tally_sees_libraries = true;

/* clang-format off */
#define NEWS(X) \
  X(_Znwm) X(_ZnwmRKSt9nothrow_t) X(_ZnwmSt11align_val_t) X(_ZnwmSt11align_val_tRKSt9nothrow_t) \
  X(_Znam) X(_ZnamRKSt9nothrow_t) X(_ZnamSt11align_val_t) X(_ZnamSt11align_val_tRKSt9nothrow_t)
#define DELETES(X) \
  X(_ZdlPv) X(_ZdlPvm) X(_ZdlPvRKSt9nothrow_t) X(_ZdlPvSt11align_val_t) X(_ZdlPvmSt11align_val_t) \
  X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
  X(_ZdaPv) X(_ZdaPvm) X(_ZdaPvRKSt9nothrow_t) X(_ZdaPvSt11align_val_t) X(_ZdaPvmSt11align_val_t) \
  X(_ZdaPvSt11align_val_tRKSt9nothrow_t)
#define C_CALLS(X) \
  X(malloc) X(calloc) X(realloc) X(reallocarray) X(memalign) X(aligned_alloc) X(posix_memalign) \
  X(free) X(pthread_create)
/* clang-format on */

/* Each variant's further arguments are words, which are passed on unread. */
#define WATCH_TAKING(name)                                                       \
  static void *(*real_##name)(size_t, uintptr_t, uintptr_t);                     \
  static void *watched_##name(size_t bytes, uintptr_t second, uintptr_t third) { \
    if (!tn__tally_may_want(bytes)) {                                            \
      return real_##name(bytes, second, third);                                  \
    }                                                                            \
    return tn__tally_add(real_##name(bytes, second, third), bytes);              \
  }
/* In two parts, so that the usual way saves no registers. */
#define WATCH_FREEING(name)                                                             \
  static void (*real_##name)(void *, uintptr_t, uintptr_t);                             \
  __attribute__((noinline)) static void unmarking_##name(void *block, uintptr_t second, \
                                                         uintptr_t third) {             \
    if (tn__tally_remove(block)) {                                                      \
      tn__heap_note_freeing(block);                                                     \
    }                                                                                   \
    real_##name(block, second, third);                                                  \
  }                                                                                     \
  static void watched_##name(void *block, uintptr_t second, uintptr_t third) {          \
    (tn__tally_may_have(block) ? unmarking_##name : real_##name)(block, second, third); \
  }

NEWS(WATCH_TAKING)
DELETES(WATCH_FREEING)
WATCH_TAKING(malloc)
WATCH_FREEING(free)

static void *(*real_calloc)(size_t, size_t);
static void *(*real_realloc)(void *, size_t);
static void *(*real_reallocarray)(void *, size_t, size_t);
static void *(*real_memalign)(size_t, size_t);
static void *(*real_aligned_alloc)(size_t, size_t);
static int (*real_posix_memalign)(void **, size_t, size_t);
static int (*real_pthread_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

static void *taken(void *block, size_t bytes) {
  return tn__tally_may_want(bytes) ? tn__tally_add(block, bytes) : block;
}

static void *watched_calloc(size_t count, size_t each) {
  return taken(real_calloc(count, each), count * each);
}

static void *watched_memalign(size_t alignment, size_t bytes) {
  return taken(real_memalign(alignment, bytes), bytes);
}

static void *watched_aligned_alloc(size_t alignment, size_t bytes) {
  return taken(real_aligned_alloc(alignment, bytes), bytes);
}

/* XNNPACK takes what it fills from this and realloc. TFLite takes its arena, which only a run
 * writes, from aligned_alloc. */
static int watched_posix_memalign(void **block, size_t alignment, size_t bytes) {
  int failure = real_posix_memalign(block, alignment, bytes);
  tn__heap_note_taken(taken(failure ? NULL : *block, bytes), bytes);
  return failure;
}

static void *watched_realloc(void *block, size_t bytes) {
  uint32_t mark = tn__tally_remove(block);
  void *moved = real_realloc(block, bytes);
  if (mark && bytes) {
    tn__tally_restore(moved ? moved : block, mark, moved ? bytes : 0);
  }
  tn__heap_note_taken(block ? NULL : moved, bytes);
  return mark ? moved : taken(moved, bytes);
}

static void *watched_reallocarray(void *block, size_t count, size_t each) {
  size_t bytes = 0;
  return __builtin_mul_overflow(count, each, &bytes) ? real_reallocarray(block, count, each)
                                                     : watched_realloc(block, bytes);
}

typedef struct {
  void *(*entry)(void *);
  void *context;
  tn_tally tally;
} thread_start;

static void *enter_thread(void *context) {
  thread_start start = *(thread_start *)context;
  free(context);
  tn__tally_enter(start.tally);
  return start.entry(start.context);
}

static int watched_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                  void *(*entry)(void *), void *context) {
  thread_start *start = tn__tally_current() ? malloc(sizeof *start) : NULL;
  if (!start) {
    return real_pthread_create(thread, attributes, entry, context);
  }
  *start = (thread_start){entry, context, tn__tally_current()};
  int failure = real_pthread_create(thread, attributes, enter_thread, start);
  if (failure) {
    free(start);
  }
  return failure;
}

static tn_redirection redirections[32];
static size_t redirection_count;

static void redirect(void *program, const char *symbol, void *real, uintptr_t watched) {
  void *found = dlsym(program, symbol);
  if (found) {
    memcpy(real, &found, sizeof found);
    /* The C library's calls to itself stay as they are. An engine may define C++'s operators. */
    bool is_operator = strncmp(symbol, "_Z", 2) == 0;
    redirections[redirection_count++] =
        (tn_redirection){symbol, watched, (uintptr_t)found, .imports_only = !is_operator};
  }
}

/* The C++ library's own operators call malloc, where they are seen. An allocator's do not. */
static bool has_own_operators(void *program) {
  Dl_info found;
  return dladdr(dlsym(program, "_Znwm"), &found) && !strstr(found.dli_fname, "libstdc++");
}

static void find_allocator(void) {
  /* The host's own C++ comes through here from now on, so this code must never be unloaded. */
  Dl_info self;
  if (dladdr(redirections, &self)) {
    dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
  void *program = dlopen(NULL, RTLD_LAZY);
#define REDIRECT(name) redirect(program, #name, (void *)&real_##name, (uintptr_t)watched_##name);
  C_CALLS(REDIRECT)
  if (has_own_operators(program)) {
    NEWS(REDIRECT)
    DELETES(REDIRECT)
  }
}

void tn__allocations_watch(const char *name) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_allocator);
  tn__imports_redirect_all(name, redirections, redirection_count);
}
