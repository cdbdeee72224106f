#include "base/arena.h"

#include <string.h>

#include "os/os.h"

enum { BLOCK_BYTES = 1024 };

struct tn_arena_block {
  struct tn_arena_block *next;
  size_t used;
  size_t capacity;
  max_align_t data[];
};

void *tn__arena_alloc(tn_arena *arena, size_t count, size_t each) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, each, &bytes) || bytes > PTRDIFF_MAX) {
    arena->failed = true;
    return NULL;
  }
  bytes += -bytes % _Alignof(max_align_t);
  struct tn_arena_block *block = arena->blocks;
  if (!block || bytes > block->capacity - block->used) {
    size_t capacity = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;
    block = tn__alloc(1, sizeof *block + capacity);
    if (!block) {
      arena->failed = true;
      return NULL;
    }
    block->capacity = capacity;
    block->next = arena->blocks;
    arena->blocks = block;
  }
  block->used += bytes;
  return (char *)block->data + block->used - bytes;
}

void *tn__arena_copy(tn_arena *arena, const void *data, size_t count, size_t each) {
  void *copy = tn__arena_alloc(arena, count, each);
  return copy && count ? memcpy(copy, data, count * each) : copy;
}

const char *tn__arena_text(tn_arena *arena, const char *text, size_t length) {
  char *copy = length ? tn__arena_alloc(arena, length + 1, 1) : NULL;
  return copy ? memcpy(copy, text, length) : "";
}

const char *tn__arena_string(tn_arena *arena, const char *text) {
  return text ? tn__arena_text(arena, text, strlen(text)) : NULL;
}

void tn__arena_free(tn_arena *arena) {
  while (arena->blocks) {
    struct tn_arena_block *block = arena->blocks;
    arena->blocks = block->next;
    tn__free(block);
  }
  arena->failed = false;
}
