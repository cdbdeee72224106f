/* Many small allocations that are freed together. A zeroed tn_arena is empty. */
#ifndef TN_ARENA_H
#define TN_ARENA_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  struct tn_arena_block *blocks;
  bool failed; /* stays set after any refusal, so that a builder can check once, at its end */
} tn_arena;

void *tn__arena_alloc(tn_arena *arena, size_t count, size_t each); /* zeroed, or NULL */
void *tn__arena_copy(tn_arena *arena, const void *data, size_t count, size_t each);
/* These add a NUL, and give "" on refusal. tn__arena_string gives NULL for NULL. */
const char *tn__arena_text(tn_arena *arena, const char *text, size_t length);
const char *tn__arena_string(tn_arena *arena, const char *text);
void tn__arena_free(tn_arena *arena);

#endif
