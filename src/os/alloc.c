#include <stdlib.h>
#include <string.h>

#include "os/alloc.h"
#include "os/fault.h"

static void *counted(void *block) {
  tn__count_block(block != NULL);
  return block;
}

static bool product(size_t count, size_t each, size_t *bytes) {
  if (__builtin_mul_overflow(count, each, bytes) || *bytes > PTRDIFF_MAX) {
    return false;
  }
  *bytes += *bytes == 0;
  return !tn__fault();
}

void *tn__alloc(size_t count, size_t each) {
  size_t bytes = 0;
  return product(count, each, &bytes) ? counted(calloc(1, bytes)) : NULL;
}

void *tn__alloc_dirty(size_t bytes) {
  return product(1, bytes, &bytes) ? counted(malloc(bytes)) : NULL;
}

void *tn__realloc(void *block, size_t count, size_t each) {
  size_t bytes = 0;
  if (!product(count, each, &bytes)) {
    return NULL;
  }
  return block ? realloc(block, bytes) : counted(malloc(bytes));
}

char *tn__strdup(const char *text) {
  size_t bytes = strlen(text) + 1;
  char *copy = tn__alloc_dirty(bytes);
  return copy ? memcpy(copy, text, bytes) : NULL;
}

void tn__free(void *block) {
  tn__count_block(-(block != NULL));
  free(block);
}
