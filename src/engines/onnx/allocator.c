#include "engines/onnx/allocator.h"

#include "engines/onnx/loops.h"
#include "os/unwinder.h"

static _Thread_local tn_ort_scope *current;
static OrtMemoryInfo *memory_info;

static tn_mutex offer_lock = TN_MUTEX_INIT;
static size_t offers;

tn_ort_scope *tn__ort_enter(tn_ort_scope *scope) {
  tn_ort_scope *outer = current;
  current = scope;
  return outer;
}

static void *heap_alloc(size_t bytes) {
  return ((tn_ort_allocator *)tn__ort_process.heap)->Alloc(tn__ort_process.heap, bytes);
}

/* ONNX Runtime does not check for NULL: like its own allocators, ours must throw. The exception
 * passes only through the engine's frames and those below, which hold nothing. */
static void *refuse(void) {
  tn__throw_bad_alloc();
  return heap_alloc(SIZE_MAX / 2);
}

static bool may_throw(const tn_ort_scope *scope) {
  return !scope->overdrawn && !(scope->has_pool && tn__ort_may_be_in_loop());
}

static bool is_pooled(const tn_ort_scope *scope, size_t bytes) {
  return scope->borrower && bytes >= TN_POOLED_FROM;
}

static tn_status take(tn_ort_scope *scope, size_t bytes, bool forced, void **block,
                      tn_error *error) {
  if (!is_pooled(scope, bytes)) {
    tn_ledger *asker = forced ? NULL : scope->region->ledger;
    return tn__region_alloc(scope->region, bytes, asker, block, error);
  }
  TN_TRY(tn__borrow(scope->borrower, bytes, forced, block, error));
  scope->borrowed += (int64_t)bytes;
  if (scope->borrowed > scope->most_borrowed) {
    scope->most_borrowed = scope->borrowed;
  }
  return TN_OK;
}

/* NULL if the region has no memory for a request that cannot be refused. */
static void *allocate_in(tn_ort_scope *scope, size_t bytes) {
  void *block = NULL;
  tn_status status = scope->refusal;
  if (status == TN_OK) {
    current = NULL; /* making room may call listeners */
    status = take(scope, bytes, false, &block, scope->error);
    current = scope;
  }
  if (status == TN_OK) {
    return block;
  }
  if (!scope->overdrawn) {
    scope->refusal = status;
  } else if (status == TN_OVER_BUDGET) {
    scope->overdrawn(scope->context);
  }
  if (may_throw(scope)) {
    return refuse();
  }
  return take(scope, bytes, true, &block, NULL) == TN_OK ? block : NULL;
}

static void *allocate(OrtAllocator *self, size_t bytes) {
  (void)self;
  bool ours = current && (!current->small_on_heap || is_pooled(current, bytes));
  void *block = ours ? allocate_in(current, bytes) : NULL;
  if (block) {
    return block;
  }
  tn_block_header *header = bytes < SIZE_MAX / 2 ? heap_alloc(bytes + TN_REGION_GRAIN) : NULL;
  if (!header) {
    return refuse();
  }
  header->region = NULL;
  return (char *)header + TN_REGION_GRAIN;
}

static void release(OrtAllocator *self, void *block) {
  (void)self;
  if (!block) {
    return;
  }
  tn_block_header *header = (tn_block_header *)((char *)block - TN_REGION_GRAIN);
  size_t pooled = tn__page_pool_size_of(block);
  if (pooled) {
    tn__page_pool_release(block);
    if (current) {
      current->borrowed -= (int64_t)pooled;
    }
  } else if (header->region) {
    tn__region_free(block);
  } else {
    tn__ort_free(header);
  }
}

static const OrtMemoryInfo *describe(const OrtAllocator *self) {
  (void)self;
  return memory_info;
}

static tn_ort_allocator allocator = {TN_ORT_OLDEST, allocate, release, describe, allocate};

bool tn__ort_allocator_offer(void) {
  tn__lock(&offer_lock);
  OrtStatus *failure =
      offers ? NULL : ORT(RegisterAllocator, tn__ort_process.env, (OrtAllocator *)&allocator);
  offers += !failure;
  tn__unlock(&offer_lock);
  tn__ort.ReleaseStatus(failure);
  return !failure;
}

void tn__ort_allocator_withdraw(void) {
  tn__lock(&offer_lock);
  if (--offers == 0) {
    tn__ort.ReleaseStatus(tn__ort.UnregisterAllocator(tn__ort_process.env, memory_info));
  }
  tn__unlock(&offer_lock);
}

tn_status tn__ort_allocator_start(tn_error *error) {
  /* From 1.23, registering replaces an allocator of the same name, so ours has a name of its own.
   * Before that, it fails if the host has registered one. */
  if (tn__ort.CreateMemoryInfo_V2) {
    return ORT_CHECK(error, CreateMemoryInfo_V2, "tenure", TN_ORT_CPU, 0, 0, TN_ORT_DEFAULT_MEMORY,
                     0, TN_ORT_DEVICE_ALLOCATOR, &memory_info);
  }
  return ORT_CHECK(error, CreateCpuMemoryInfo, TN_ORT_DEVICE_ALLOCATOR, TN_ORT_DEFAULT_MEMORY,
                   &memory_info);
}

void tn__ort_allocator_stop(void) {
  tn__ort.ReleaseMemoryInfo(memory_info);
  memory_info = NULL;
}
