#include "engines/tflite_shared/flatbuffer.h"

#include <string.h>

static const char outside[] = "it points past its own end, so it may have been cut short";

bool tn__flat_expect(tn_flat *flat, bool sound, const char *damage) {
  if (!sound && !flat->damage) {
    flat->damage = damage;
  }
  return !flat->damage;
}

bool tn__flat_spend(tn_flat *flat, uint64_t work) {
  bool affordable = work <= flat->work_left;
  flat->work_left = affordable ? flat->work_left - work : 0;
  return tn__flat_expect(flat, affordable, "its parts refer to each other far too often");
}

static bool inside(tn_flat *flat, uint64_t at, uint64_t bytes) {
  return tn__flat_expect(flat, at <= flat->bytes && bytes <= flat->bytes - at, outside);
}

static uint64_t load(tn_flat *flat, uint64_t at, size_t width) {
  uint64_t value = 0;
  if (inside(flat, at, width)) {
    for (size_t i = 0; i < width; i++) {
      value |= (uint64_t)flat->data[at + i] << (8 * i);
    }
  }
  return value;
}

/* Where the offset stored at `at` leads, or 0. */
static size_t follow(tn_flat *flat, size_t at) {
  uint64_t offset = load(flat, at, 4);
  uint64_t target = at + offset;
  bool sound = offset != 0 && offset <= INT32_MAX && target % 4 == 0;
  return inside(flat, target, 4) && tn__flat_expect(flat, sound, "an offset is impossible")
             ? (size_t)target
             : 0;
}

size_t tn__flat_field(tn_table table, unsigned field) {
  tn_flat *flat = table.flat;
  if (!table.at) {
    return 0;
  }
  uint64_t vtable = (uint64_t)((int64_t)table.at - (int32_t)load(flat, table.at, 4));
  uint64_t vtable_bytes = load(flat, vtable, 2);
  uint64_t slot = 4 + 2 * (uint64_t)field;
  if (!inside(flat, vtable, vtable_bytes) ||
      !tn__flat_expect(flat, vtable % 2 == 0 && vtable_bytes % 2 == 0, "a table is misshapen") ||
      slot >= vtable_bytes) {
    return 0;
  }
  size_t offset = (size_t)load(flat, vtable + slot, 2);
  return offset ? table.at + offset : 0;
}

static size_t follow_field(tn_table table, unsigned field) {
  size_t at = tn__flat_field(table, field);
  return at ? follow(table.flat, at) : 0;
}

tn_table tn__flat_open(tn_flat *flat, const uint8_t *data, size_t bytes) {
  *flat = (tn_flat){.data = data, .bytes = bytes, .work_left = 16 * (uint64_t)bytes + (1 << 20)};
  return (tn_table){flat, follow(flat, 0)};
}

uint64_t tn__flat_scalar(tn_table table, unsigned field, size_t width, uint64_t fallback) {
  size_t at = tn__flat_field(table, field);
  return at ? load(table.flat, at, width) : fallback;
}

tn_table tn__flat_table(tn_table table, unsigned field) {
  return (tn_table){table.flat, follow_field(table, field)};
}

tn_vector tn__flat_vector(tn_table table, unsigned field, size_t width) {
  size_t at = follow_field(table, field);
  uint64_t count = at ? load(table.flat, at, 4) : 0;
  if (!at || !inside(table.flat, at + 4, count * width)) {
    return (tn_vector){table.flat, 0, 0};
  }
  return (tn_vector){table.flat, at + 4, (size_t)count};
}

const char *tn__flat_string(tn_table table, unsigned field) {
  tn_flat *flat = table.flat;
  tn_vector text = tn__flat_vector(table, field, 1);
  if (!text.at || !tn__flat_spend(flat, text.count) ||
      !tn__flat_expect(flat, load(flat, text.at + text.count, 1) == 0, "a name has no end")) {
    return NULL;
  }
  return (const char *)flat->data + text.at;
}

uint64_t tn__flat_element(tn_vector vector, size_t index, size_t width) {
  return index < vector.count ? load(vector.flat, vector.at + index * width, width) : 0;
}

tn_table tn__flat_table_at(tn_vector vector, size_t index) {
  bool present = index < vector.count && tn__flat_spend(vector.flat, 4);
  return (tn_table){vector.flat, present ? follow(vector.flat, vector.at + 4 * index) : 0};
}

void tn__flat_check(tn_table table, const char *layout) {
  static const char vectors[] = "bhil";
  (void)tn__flat_field(table, 0);
  for (unsigned field = 0; table.at && layout[field]; field++) {
    char kind = layout[field];
    const char *vector = strchr(vectors, kind);
    if (vector) {
      (void)tn__flat_vector(table, field, (size_t)1 << (vector - vectors));
    } else if (kind == 's') {
      (void)tn__flat_string(table, field);
    } else if (kind == 't') {
      (void)tn__flat_field(tn__flat_table(table, field), 0);
    } else if (kind >= '1' && kind <= '8') {
      (void)tn__flat_scalar(table, field, (size_t)(kind - '0'), 0);
    }
  }
}
