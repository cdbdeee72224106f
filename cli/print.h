/* Text that came from a model or a user, printed so that it stays text. */
#ifndef CLI_PRINT_H
#define CLI_PRINT_H

#include "text.h"

#define MIB (1024.0 * 1024.0)

/* A line on standard error. */
void note(const char *format, ...) PRINTF(1);

/* For a terminal: control characters and bytes that are not UTF-8 show as \xNN. */
void print_text(const char *text);
void print_lines(const char *text, size_t length); /* the same, but for newlines and tabs */
int text_width(const char *text);                  /* in characters, as print_text shows it */

/* JSON strings, quoted. Bytes that are not UTF-8 become U+FFFD. */
void print_json_bytes(const char *text, size_t length);
void print_json_string(const char *text);

void print_names(const char *const *names, size_t count, bool json);

/* "[1, 3, ?]", which is also JSON where nothing is free. `names` may be NULL. Free the result. */
char *shape_text(const int64_t *shape, uint32_t rank, const char *const *names);

#endif
