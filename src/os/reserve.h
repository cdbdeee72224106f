/* Address space that is set aside first, and made usable as it is needed. */
#ifndef TN_RESERVE_H
#define TN_RESERVE_H

#include "os/os.h"

/* Costs no memory, and cannot be touched yet. NULL on refusal. Freed by tn__pages_unmap. */
void *tn__pages_reserve(size_t bytes);
/* Makes reserved pages usable. Each becomes resident by itself, once touched. */
bool tn__pages_commit(void *pages, size_t bytes);
/* As tn__pages_populate, with huge pages wherever they lie wholly inside. Only a hint. */
void tn__pages_populate_huge(void *pages, size_t bytes);
/* Before a range is discarded or moved: a huge page across its edge would stay allocated whole. */
void tn__pages_split_huge(void *pages, size_t bytes);
/* Moves pages to new addresses without copying them; the old ones then read as zeros. `into` is
 * part of a tn__pages_map. False, with nothing changed, where the system cannot. */
bool tn__pages_move(void *into, void *from, size_t bytes);

#endif
