/* Memory straight from the system. */
#ifndef TN_OS_PAGES_H
#define TN_OS_PAGES_H

#include "os/common.h"

#define TN_HUGE_PAGE ((size_t)2 << 20)

size_t tn__page_size(void);
/* Zeroed pages straight from the system, resident only once touched. */
void *tn__pages_map(size_t bytes);
void tn__pages_unmap(void *pages, size_t bytes);
/* The same, never to be unmapped. Each page becomes resident by itself. */
void *tn__pages_map_for_good(size_t bytes);
/* Gives whole pages back while keeping their addresses. Each then reads as zeros, or as it did. */
void tn__pages_discard(void *pages, size_t bytes);
/* The same for pages within a block of the C heap, whose contents are then unknown. */
void tn__pages_forget(void *pages, size_t bytes);
/* Takes a read-only mapping of a file out of memory, until it is next read. Only a hint. */
void tn__pages_unload(const void *pages, size_t bytes);
/* Makes pages resident in one call, which is cheaper than a fault for each. Only a hint. */
void tn__pages_populate(void *pages, size_t bytes);

/* Costs no memory, and cannot be touched yet. NULL on refusal. Freed by tn__pages_unmap.
 * Where addresses abound it lies far from other mappings, so that it is likely to be able to grow.
 */
void *tn__pages_reserve(size_t bytes);
/* Moves a reservation's end. False, with nothing changed, if it cannot. */
bool tn__pages_resize(void *pages, size_t bytes, size_t wanted);
/* Makes a reservation two, of which the second starts at this committed page. */
void tn__pages_split(void *pages);
/* Makes reserved pages usable. Each becomes resident by itself, once touched. */
bool tn__pages_commit(void *pages, size_t bytes);
/* As tn__pages_populate, with huge pages wherever they lie wholly inside. Only a hint. */
void tn__pages_populate_huge(void *pages, size_t bytes);
/* Before a range is discarded: a huge page across its edge would stay allocated whole. */
void tn__pages_split_huge(void *pages, size_t bytes);

#endif
