#include "source/inflate.h"

#include <string.h>

enum { FREE_BLOCKS = 4096, LEAST_BYTES_PER_BLOCK = 256 };
enum { LONGEST_CODE = 15, END_OF_BLOCK = 256, LITERALS = 288, DISTANCES = 32 };
enum { STORED_BLOCK, FIXED_BLOCK, DYNAMIC_BLOCK };

typedef struct {
  const uint8_t *input;
  uint64_t bit, bits; /* of the input: the next, and how many */
  uint8_t *output;
  size_t written, room;
  bool failed; /* stays set, and reading goes on with zeros */
} stream;

/* A Huffman code. Its codes of one length are consecutive numbers, in the symbols' order. */
typedef struct {
  uint16_t count[LONGEST_CODE + 1]; /* of each length */
  uint16_t symbols[LITERALS];       /* the shortest codes' first */
} code;

static unsigned take(stream *from, unsigned count) {
  from->failed |= count > from->bits - from->bit;
  unsigned value = 0;
  for (unsigned i = 0; i < count && !from->failed; i++, from->bit++) {
    value |= (from->input[from->bit / 8] >> from->bit % 8 & 1U) << i;
  }
  return value;
}

static void make_code(code *made, const uint8_t *lengths, unsigned count) {
  unsigned used = 0;
  *made = (code){0};
  for (unsigned length = 1; length <= LONGEST_CODE; length++) {
    for (unsigned symbol = 0; symbol < count; symbol++) {
      if (lengths[symbol] == length) {
        made->symbols[used++] = (uint16_t)symbol;
        made->count[length]++;
      }
    }
  }
}

static unsigned take_symbol(stream *from, const code *in) {
  unsigned place = 0; /* among the codes of this length, and the starts of longer ones */
  unsigned shorter = 0;
  for (unsigned length = 1; length <= LONGEST_CODE; length++) {
    place = place * 2 + take(from, 1);
    if (place < in->count[length]) {
      return in->symbols[shorter + place];
    }
    place -= in->count[length];
    shorter += in->count[length];
  }
  from->failed = true;
  return 0;
}

/* Lengths and distances come in groups of `group` symbols, each with one more extra bit. */
static unsigned take_amount(stream *from, unsigned symbol, unsigned group) {
  if (symbol < group) {
    return symbol;
  }
  unsigned extra = symbol / group - 1;
  return ((group + symbol % group) << extra) + take(from, extra);
}

static void put(stream *to, unsigned byte) {
  to->failed |= to->written == to->room;
  if (!to->failed) {
    to->output[to->written++] = (uint8_t)byte;
  }
}

static void copy_stored(stream *data) {
  take(data, (unsigned)(-data->bit % 8));
  unsigned length = take(data, 16);
  unsigned opposite = take(data, 16);
  data->failed |= (length ^ opposite) != 0xFFFF;
  while (length-- > 0 && !data->failed) {
    put(data, take(data, 8));
  }
}

static void copy_earlier(stream *data, unsigned symbol, const code *distances) {
  enum { LONGEST_COPY = 28, LAST_DISTANCE = 29 };
  unsigned length = symbol >= LONGEST_COPY ? 258 : 3 + take_amount(data, symbol, 4);
  unsigned far = take_symbol(data, distances);
  size_t distance = 1 + take_amount(data, far, 2);
  data->failed |= symbol > LONGEST_COPY || far > LAST_DISTANCE || distance > data->written;
  while (length-- > 0 && !data->failed) {
    put(data, data->output[data->written - distance]);
  }
}

/* The lengths of a block's own two codes are themselves in a code. Returns where the second's are.
 */
static unsigned take_lengths(stream *from, uint8_t lengths[LITERALS + DISTANCES]) {
  static const uint8_t order[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
  unsigned literals = 257 + take(from, 5);
  unsigned all = literals + 1 + take(from, 5);
  uint8_t own_lengths[sizeof order] = {0};
  for (unsigned i = 0, given = 4 + take(from, 4); i < given; i++) {
    own_lengths[order[i]] = (uint8_t)take(from, 3);
  }
  code own;
  make_code(&own, own_lengths, sizeof order);
  for (unsigned at = 0, times; at < all && !from->failed; at += times) {
    unsigned symbol = take_symbol(from, &own);
    times = symbol < 16 ? 1 : symbol < 18 ? 3 + take(from, symbol - 14) : 11 + take(from, 7);
    from->failed |= times > all - at || (symbol == 16 && at == 0);
    if (!from->failed && symbol <= 16) {
      memset(lengths + at, symbol < 16 ? (int)symbol : lengths[at - 1], times);
    }
  }
  return literals;
}

static void decode_block(stream *data, bool fixed) {
  uint8_t lengths[LITERALS + DISTANCES] = {0};
  for (unsigned i = 0; fixed && i < sizeof lengths; i++) {
    lengths[i] = i >= LITERALS ? 5 : i < 144 || i >= 280 ? 8 : i < 256 ? 9 : 7;
  }
  unsigned split = fixed ? LITERALS : take_lengths(data, lengths);
  code literals;
  code distances;
  make_code(&literals, lengths, split);
  make_code(&distances, lengths + split, DISTANCES);
  for (unsigned symbol; (symbol = take_symbol(data, &literals)) != END_OF_BLOCK && !data->failed;) {
    if (symbol < END_OF_BLOCK) {
      put(data, symbol);
    } else {
      copy_earlier(data, symbol - END_OF_BLOCK - 1, &distances);
    }
  }
}

bool tn__inflate(const uint8_t *packed, size_t packed_bytes, uint8_t *into, size_t bytes) {
  stream data = {.input = packed, .bits = (uint64_t)packed_bytes * 8, .room = bytes};
  data.output = into;
  size_t blocks = 0;
  for (bool last = false; !last && !data.failed;) {
    /* A block costs as much as hundreds of bytes do, and an empty one takes ten bits. */
    if (++blocks > FREE_BLOCKS + data.written / LEAST_BYTES_PER_BLOCK) {
      return false;
    }
    last = take(&data, 1);
    unsigned kind = take(&data, 2);
    if (kind == STORED_BLOCK) {
      copy_stored(&data);
    } else {
      data.failed |= kind > DYNAMIC_BLOCK;
      decode_block(&data, kind == FIXED_BLOCK);
    }
  }
  return !data.failed && data.written == bytes;
}
