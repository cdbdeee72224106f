#include "engines/tflite_shared/weights.h"

#include <string.h>

#define ALIGNMENT 128
#define HUGE_BYTES ((size_t)2 << 20)

/* A prepared file is this, its tn_weights, and then their bytes. */
typedef struct {
  char format[8];
  uint64_t count;
} file_header;

static const file_header empty_header = {TN_WEIGHTS_FORMAT, 0};

/* The start of a mapping. A kernel may read a little past its weights, so the end stays free. */
typedef struct tn_weight_chunk {
  struct tn_weight_chunk *next;
  size_t bytes;
  size_t used;
  size_t touched;
} chunk;

static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

static uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15ULL;
  return (hash ^ hash >> 29) + 1;
}

static uint64_t mix_ints(uint64_t hash, const tfl_ints *ints) {
  for (int i = 0; ints && i < ints->size; i++) {
    hash = mix(hash, (uint32_t)ints->data[i]);
  }
  return mix(hash, ints ? (uint64_t)ints->size : UINT64_MAX);
}

void tn__weights_enter(tn_weights *weights, size_t subgraph, const tfl_context *context) {
  weights->place = mix(1, subgraph);
  weights->shapes = 0;
  for (size_t i = 0; i < context->tensor_count; i++) {
    weights->shapes = mix_ints(weights->shapes, context->tensors[i].dims);
  }
}

void tn__weights_expect(tn_weights *weights, const tfl_ints *nodes) {
  weights->place = mix_ints(weights->place, nodes);
}

/* An operand that XNNPACK made for itself is known only by its place, which the shapes may move. */
static uint64_t name_of(const tn_weights *weights, const void *operand) {
  uintptr_t offset = (uintptr_t)operand - (uintptr_t)weights->file->bytes.data;
  return !operand ? 0 : offset < weights->file->bytes.bytes ? offset : weights->shapes;
}

/* The mapped ones come first. */
static tn_weight weight_at(const tn_weights *weights, size_t index) {
  if (index >= weights->mapped_count) {
    return weights->own[index - weights->mapped_count];
  }
  tn_weight weight = weights->mapped[index];
  weight.at += (uintptr_t)weights->prepared.data;
  return weight;
}

static size_t look_up(void *context, const xnn_key *key) {
  tn_weights *weights = context;
  if (!weights->place) {
    return XNN_NOT_FOUND;
  }
  weights->place = mix(weights->place, 0);
  uint64_t wanted = mix(mix(weights->place, key->seed), name_of(weights, key->kernel));
  wanted = mix(wanted, name_of(weights, key->bias));
  for (size_t i = 0; i < weights->mapped_count + weights->own_count; i++) {
    if (weight_at(weights, i).key == wanted) {
      return (size_t)weight_at(weights, i).at;
    }
  }
  weights->missed = wanted;
  return XNN_NOT_FOUND;
}

static void discard_unused(chunk *last) {
  size_t kept = round_up(last->used, tn__page_size());
  if (last->touched > kept) {
    tn__pages_discard((char *)last + kept, last->bytes - kept);
  }
  last->touched = last->used;
}

/* The first is meant to hold them all, unless most are mapped. */
static chunk *add_chunk(tn_weights *weights, size_t least) {
  uint64_t likely = weights->chunks || weights->mapped_count ? weights->own_bytes / 4
                                                             : weights->file->packed_bytes;
  size_t bytes =
      round_up((least > likely ? least : (size_t)likely) + 2 * (size_t)ALIGNMENT, tn__page_size());
  chunk *added = tn__pages_map(bytes);
  if (!added) {
    return NULL;
  }
  if (weights->chunks) {
    discard_unused(weights->chunks);
  }
  *added = (chunk){weights->chunks, bytes, ALIGNMENT, ALIGNMENT};
  return weights->chunks = added;
}

/* A fault for each page would take longer than the packing. */
static void touch(chunk *last, size_t end) {
  if (end > last->touched) {
    size_t from = last->touched / tn__page_size() * tn__page_size();
    if (end >= HUGE_BYTES) {
      end = round_up((uintptr_t)last + end, HUGE_BYTES) - (uintptr_t)last;
    }
    end = round_up(end < last->bytes ? end : last->bytes, tn__page_size());
    tn__pages_populate_huge((char *)last + from, end - from);
    last->touched = end;
  }
}

static void *reserve(void *context, size_t bytes) {
  tn_weights *weights = context;
  tn_weight *own = tn__realloc(weights->own, weights->own_count + 1, sizeof *own);
  weights->own = own ? own : weights->own;
  chunk *last = weights->chunks;
  bytes = round_up(bytes, ALIGNMENT);
  if (!own || ((!last || last->bytes - last->used - ALIGNMENT < bytes) &&
               !(last = add_chunk(weights, bytes)))) {
    weights->refused = true;
    return NULL;
  }
  touch(last, last->used + bytes);
  return (char *)last + last->used;
}

static bool has_bytes(tn_weight weight, const void *data, uint64_t bytes) {
  return weight.bytes == bytes && memcmp((void *)(uintptr_t)weight.at, data, (size_t)bytes) == 0;
}

/* What was packed for want of a key is mostly here all the same: some seeds differ from one process
 * to the next, and a transposed convolution never asks. */
static size_t insert(void *context, const xnn_key *key, void *packed, size_t bytes) {
  (void)key;
  tn_weights *weights = context;
  tn_weight added = {weights->missed, (uintptr_t)packed, bytes};
  weights->missed = 0;
  bool known = false;
  for (size_t i = 0; !known && i < weights->mapped_count + weights->own_count; i++) {
    tn_weight other = weight_at(weights, i);
    known = has_bytes(other, packed, bytes);
    added.at = known ? other.at : added.at;
  }
  if (!known) {
    weights->chunks->used += round_up(bytes, ALIGNMENT);
    weights->own_bytes += round_up(bytes, ALIGNMENT);
    tn__ledger_add(weights->ledger, TN_WEIGHTS, (int64_t)round_up(bytes, ALIGNMENT));
  }
  if (!known || !weights->loaded) {
    weights->own[weights->own_count++] = added;
  }
  return (size_t)added.at;
}

static bool is_ready(void *context) {
  (void)context;
  return true;
}

static void *address_of(void *context, size_t name) {
  (void)context;
  return (void *)name;
}

void tn__weights_leave(tn_weights *weights) {
  weights->place = weights->missed = 0;
  if (weights->chunks) {
    discard_unused(weights->chunks);
  }
}

tn_status tn__weights_init(tn_weights *weights, const tn_tflite_file *file, tn_ledger *ledger,
                           tn_bytes prepared, tn_error *error) {
  *weights =
      (tn_weights){.provider = {weights, look_up, reserve, insert, is_ready, address_of, {0}},
                   .file = file,
                   .ledger = ledger};
  if (!prepared.data) {
    return TN_OK;
  }
  const file_header *header = (const file_header *)prepared.data;
  const tn_weight *mapped = (const tn_weight *)(header + 1);
  bool sound = prepared.bytes >= ALIGNMENT &&
               memcmp(header->format, empty_header.format, sizeof header->format) == 0 &&
               header->count <= (prepared.bytes - sizeof *header) / sizeof *mapped;
  size_t end = prepared.bytes - ALIGNMENT;
  for (size_t i = 0; sound && i < header->count; i++) {
    sound = mapped[i].at <= end && mapped[i].bytes <= end - mapped[i].at &&
            ((uintptr_t)prepared.data + mapped[i].at) % ALIGNMENT == 0;
  }
  if (!sound) {
    return tn__fail(error, TN_BAD_MODEL, "The model's prepared weights are damaged.");
  }
  weights->prepared = prepared;
  weights->mapped = mapped;
  weights->mapped_count = (size_t)header->count;
  return TN_OK;
}

bool tn__weights_equal(const tn_weights *one, const tn_weights *other) {
  bool equal = one->own_count == other->own_count;
  for (size_t i = 0; equal && i < one->own_count; i++) {
    equal = has_bytes(one->own[i], (void *)(uintptr_t)other->own[i].at, other->own[i].bytes);
  }
  return equal;
}

/* Among the used parts of all chunks, end to end. */
static uint64_t position_of(const tn_weights *weights, uint64_t address) {
  uint64_t before = 0;
  const chunk *each = weights->chunks;
  for (; address - (uintptr_t)each >= each->bytes; each = each->next) {
    before += each->used - ALIGNMENT;
  }
  return before + (address - (uintptr_t)each - ALIGNMENT);
}

bool tn__weights_write(const tn_weights *weights,
                       bool (*write)(void *context, const void *data, size_t bytes),
                       void *context) {
  static const char zeros[ALIGNMENT];
  file_header header = empty_header;
  header.count = weights->own_count;
  size_t listed = sizeof header + weights->own_count * sizeof(tn_weight);
  size_t start = round_up(listed, ALIGNMENT);
  bool written = write(context, &header, sizeof header);
  for (size_t i = 0; written && i < weights->own_count; i++) {
    tn_weight weight = weights->own[i];
    weight.at = start + position_of(weights, weight.at);
    written = write(context, &weight, sizeof weight);
  }
  written = written && write(context, zeros, start - listed);
  for (const chunk *each = weights->chunks; written && each; each = each->next) {
    written = write(context, (const char *)each + ALIGNMENT, each->used - ALIGNMENT);
  }
  return written && write(context, zeros, ALIGNMENT);
}

void tn__weights_drop(tn_weights *weights) {
  while (weights->chunks) {
    chunk *last = weights->chunks;
    weights->chunks = last->next;
    tn__pages_unmap(last, last->bytes);
  }
  tn__free(weights->own);
  weights->own = NULL;
  weights->own_count = 0;
  if (weights->own_bytes > 0) {
    tn__ledger_add(weights->ledger, TN_WEIGHTS, -(int64_t)weights->own_bytes);
  }
  weights->own_bytes = 0;
  weights->inherited = false;
}
