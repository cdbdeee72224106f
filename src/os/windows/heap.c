/* The system's heaps: malloc's, and the process's, which a library with its own copy of the C
 * library uses. They are usually one. */
#include <malloc.h>

#include "os/allocator.h"
#include "os/pages.h"
#include "os/windows/system.h"

/* Both are served from a heap's free blocks, and neither from its caches nor by a mapping. */
static const size_t piece_bytes[] = {256 << 10, 32 << 10};

static void count_free_pieces(HANDLE heap, size_t counts[TN_COUNT(piece_bytes)]) {
  enum {
    NOT_FREE = PROCESS_HEAP_ENTRY_BUSY | PROCESS_HEAP_REGION | PROCESS_HEAP_UNCOMMITTED_RANGE
  };
  if (!HeapLock(heap)) {
    return;
  }
  for (PROCESS_HEAP_ENTRY block = {0}; HeapWalk(heap, &block);) {
    size_t left = block.wFlags & NOT_FREE ? 0 : block.cbData;
    for (size_t i = 0; i < TN_COUNT(piece_bytes); i++) {
      counts[i] += left / piece_bytes[i];
      left %= piece_bytes[i];
    }
  }
  HeapUnlock(heap);
}

/* Free blocks that the heap keeps committed are taken for a moment, since only its owner may drop a
 * block's pages. */
static void forget_free_pages(HANDLE heap) {
  enum { HEADER = 64 };
  size_t counts[TN_COUNT(piece_bytes)] = {0};
  size_t page = tn__page_size();
  void **taken = NULL;
  count_free_pieces(heap, counts);
  for (size_t i = 0; i < TN_COUNT(piece_bytes); i++) {
    size_t bytes = piece_bytes[i] - HEADER;
    for (void **piece; counts[i]-- > 0 && (piece = HeapAlloc(heap, 0, bytes)); taken = piece) {
      size_t skip = page - (uintptr_t)piece % page;
      *piece = taken;
      tn__pages_forget((char *)piece + skip, (bytes - skip) / page * page);
    }
  }
  for (void **next; taken; taken = next) {
    next = *taken;
    HeapFree(heap, 0, taken);
  }
}

static void release_large(void) {
  enum { OPTIMIZE_RESOURCES = 3 };
  DWORD request[2] = {1, 0}; /* its version, and no flags */
  HeapSetInformation(NULL, (HEAP_INFORMATION_CLASS)OPTIMIZE_RESOURCES, request, sizeof request);
}

static void release(void) {
  HANDLE heaps[] = {GetProcessHeap(), tn__handle(_get_heap_handle())};
  release_large();
  for (size_t i = heaps[0] == heaps[1]; i < TN_COUNT(heaps); i++) {
    HeapCompact(heaps[i], 0);
    forget_free_pages(heaps[i]);
  }
}

const tn_allocator tn__allocator_windows = {.release = release, .release_large = release_large};
