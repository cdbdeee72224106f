/* A thread keeps the small blocks that it last freed. After work that made many, those lie all over
 * the pages that the work used, and each stops a page from going back. */
#ifndef TN_HEAP_CACHE_H
#define TN_HEAP_CACHE_H

/* The most by glibc's defaults. With other settings this is harmless, and does less good. */
enum { TN_CACHE_SIZES = 64, TN_CACHE_DEPTH = 16 };

typedef struct {
  void *blocks[TN_CACHE_SIZES][TN_CACHE_DEPTH];
} tn_heap_cache;

/* Put these around such work, on one thread. Afterwards its cache holds only blocks from before,
 * up to 540 KiB of them. Together they take tens of microseconds. */
void tn__heap_cache_set_aside(tn_heap_cache *cache);
void tn__heap_cache_put_back(tn_heap_cache *cache);

#endif
