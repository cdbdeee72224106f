/* An allocator that a host's malloc may come from. Each has a folder, which defines
 * tn__allocator_NAME, and a place in cmake/system.cmake's list. */
#ifndef TN_OS_ALLOCATOR_H
#define TN_OS_ALLOCATOR_H

#include "os/common.h"

typedef struct {
  const char *symbol; /* a function that only its library has; NULL for the system's only one */
  /* As in os/heap.h. All but the first may be NULL. */
  void (*release)(void);
  void (*release_large)(void);
  void (*note_thread)(void);
  void (*note_next_threads)(uint32_t count);
  void (*after_fork)(void);
  /* Set if `release` misses free blocks, such as those that another thread allocated. */
  size_t (*size_of)(void *block);
} tn_allocator;

/* NULL unless it comes from the library that this process's malloc comes from. */
void *tn__allocator_symbol(const char *symbol);

#endif
