#include "os/heap_cache.h"

#include <stdlib.h>

#include "os/allocator.h"

static void take_all(void *volatile blocks[TN_CACHE_DEPTH], size_t size_class) {
  for (size_t i = 0, depth = tn__glibc_cache_depth(); i < depth; i++) {
    blocks[i] = malloc(24 + 16 * size_class);
  }
}

static void free_all(void *volatile blocks[TN_CACHE_DEPTH]) {
  for (size_t i = 0, depth = tn__glibc_cache_depth(); i < depth; i++) {
    free(blocks[i]);
  }
}

void tn__heap_cache_set_aside(tn_heap_cache *cache) {
  for (size_t size = 0; size < TN_CACHE_SIZES; size++) {
    take_all(cache->blocks[size], size);
  }
}

void tn__heap_cache_put_back(tn_heap_cache *cache) {
  tn__jemalloc_do("thread.tcache.flush");
  for (size_t size = 0; size < TN_CACHE_SIZES; size++) {
    void *volatile scattered[TN_CACHE_DEPTH] = {0};
    take_all(scattered, size);
    free_all(cache->blocks[size]);
    free_all(scattered); /* past the cache, which is full */
  }
}
