/* The cache's folder. It holds only folders, and whatever else is there is left alone:
 *
 *   PROBE-CONTENT/   an entry: its manifest, the engine's files/, and its marks in seen/
 *   PROBE-refused/   a manifest alone, which says why such a model could not be prepared
 *   tenure-draft/    the entry that the holder of the folder's lock is making, under a name of
 *                    its own, since another machine that shares the folder has its own lock */
#ifndef TN_STORE_H
#define TN_STORE_H

#include "base/error.h"
#include "source/recipe.h"

enum { TN_PROBE_DIGITS = 16, TN_CONTENT_DIGITS = 32 };
#define TN_REFUSED "refused"
#define TN_DRAFT "tenure-draft"
#define TN_PREPARED_FILES "files"

/* Sets the recipe's `cache`, unless it is not to have one. */
tn_status tn__store_choose(tn_recipe *recipe, tn_error *error);
/* Why a recipe has none. */
const char *tn__store_why_none(const tn_recipe *recipe);

uint64_t tn__store_limit(void); /* in bytes; zero if its variable is not understood */
/* Whether an entry could be written for a model of so many bytes. `asked` is for a user who waits
 * for it, and so knows where it goes. It changes nothing. */
tn_status tn__store_check(const char *cache, uint64_t bytes, bool asked, tn_error *why);

/* Whether its owner has opened an entry to every user. The folder's own mode says nothing, as
 * mkdir leaves most folders so. */
bool tn__store_is_public(const char *cache);

/* Waits for the folder's lock; give that back with tn__folder_unlock. Only if `asked` is a missing
 * folder made. */
tn_status tn__store_lock(const char *cache, bool asked, intptr_t *lock, tn_error *error);
/* For the lock's holder. Removes what was left half made or half removed, and then the entries that
 * were used longest ago, until the draft fits under the limit. Fails if it never could. */
tn_status tn__store_make_room(const char *cache, const char *draft, tn_error *why);
void tn__store_drop_draft(const char *cache);
/* The same for anyone: it does nothing while the lock has a holder. */
void tn__store_drop_stale_draft(const char *cache);

#endif
