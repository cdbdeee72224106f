/* Changing where a loaded library's calls to another library go. */
#ifndef TN_OS_IMPORTS_H
#define TN_OS_IMPORTS_H

#include "os/common.h"

/* Points `symbol` at `replacement` in a library and all that it needs. `name` is its path as the
 * loader has it, or its bare name. Returns whether anything changed. Safe inside dlopen. */
bool tn__imports_redirect(const char *name, const char *symbol, uintptr_t replacement);

typedef struct {
  const char *symbol;
  uintptr_t replacement;
  /* Optional: the function that is replaced. A library's own pointers to it then change only if
   * they still lead there. */
  uintptr_t original;
  bool imports_only; /* leaves out the library that defines it */
} tn_redirection;

/* The same for several symbols, in one pass. */
bool tn__imports_redirect_all(const char *name, const tn_redirection *wanted, size_t count);
/* As the first, in that library alone. Returns whether it imports the symbol. */
bool tn__own_import_redirect(const char *name, const char *symbol, uintptr_t replacement);
/* Whether the library or program that tenure is in names folders for its own dlopen to search. */
bool tn__has_own_search_path(void);

#endif
