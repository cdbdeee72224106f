/* Messages, allocation and UTF-8, for the whole command. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include "tenure.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

/* The arguments may point into the message, to wrap it. */
void set_message(tn_error *error, const char *format, ...) PRINTF(2);
#define fail(error, ...) (set_message(error, __VA_ARGS__), false)

/* These end the command when memory runs out. The caller frees the result. */
void *allocate(size_t count, size_t each); /* zeroed */
void *reallocate(void *block, size_t count, size_t each);
char *formatted(const char *format, ...) PRINTF(1);

/* The length of the character that starts `text`, or 0 if it is not valid UTF-8. */
size_t utf8_decode(const char *text, size_t length, uint32_t *character);
/* Writes up to 4 bytes and returns how many, or 0 if `character` is not one. */
size_t utf8_encode(uint32_t character, char *text);

#endif
