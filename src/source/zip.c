#include "source/zip.h"

#include <string.h>

#include "base/ledger.h"
#include "source/inflate.h"

/* The sizes of the format's records, without the text that follows them. */
enum { END = 22, LOCATOR = 20, END64 = 56, ENTRY = 46, HEADER = 30 };
enum { LONGEST_COMMENT = 0xFFFF, LARGEST_DIRECTORY = 1 << 20 };
enum { STORED = 0, DEFLATED = 8, ENCRYPTED = 1, BEST_DEFLATION = 1032 };

typedef struct {
  tn_packed_file file;
  uint64_t header_at;
  uint64_t packed_bytes;
  uint32_t checksum;
  uint16_t method;
  uint16_t flags;
} member;

typedef struct {
  uint64_t at;
  uint64_t bytes;
  uint64_t count;
  uint64_t origin; /* of its offsets: the zip's start, where it was written apart and then joined */
} directory;

static uint64_t number(const uint8_t *at, size_t bytes) {
  uint64_t value = 0;
  while (bytes-- > 0) {
    value = value << 8 | at[bytes];
  }
  return value;
}

static bool is_inside(const tn_zip_source *source, uint64_t at, uint64_t bytes) {
  return at <= source->bytes && bytes <= source->bytes - at;
}

static bool fetch(const tn_zip_source *source, uint64_t at, void *into, size_t bytes) {
  return is_inside(source, at, bytes) && source->read(source->context, at, into, bytes);
}

static bool fetch_record(const tn_zip_source *source, uint64_t at, const char *mark, uint8_t *into,
                         size_t bytes) {
  return fetch(source, at, into, bytes) && memcmp(into, mark, 4) == 0;
}

static bool read_memory(void *context, uint64_t at, void *into, size_t bytes) {
  memcpy(into, (const char *)context + at, bytes);
  return true;
}

tn_zip_source tn__zip_in_memory(const tn_buffer *buffer) {
  return (tn_zip_source){read_memory, (void *)buffer->data, buffer->bytes};
}

/* ---- Listing --------------------------------------------------------------------------------- */

/* The last end record that its comment leaves room for. A block at a time, as most have none. */
static bool find_end(const tn_zip_source *source, uint8_t end[END], uint64_t *end_at) {
  uint8_t block[4096];
  uint64_t floor =
      source->bytes > END + LONGEST_COMMENT ? source->bytes - END - LONGEST_COMMENT : 0;
  for (uint64_t top = source->bytes; top >= floor + END;) {
    size_t bytes = top - floor < sizeof block ? (size_t)(top - floor) : sizeof block;
    uint64_t start = top - bytes;
    if (!fetch(source, start, block, bytes)) {
      return false;
    }
    for (size_t i = bytes - END + 1; i-- > 0;) {
      if (memcmp(block + i, "PK\5\6", 4) == 0 &&
          is_inside(source, start + i + END, number(block + i + 20, 2))) {
        memcpy(end, block + i, END);
        *end_at = start + i;
        return true;
      }
    }
    top = start + END - 1;
  }
  return false;
}

/* The directory lies just before the end records, wherever they say that it is. */
static bool locate(const tn_zip_source *source, const uint8_t end[END], uint64_t end_at,
                   directory *found) {
  uint8_t wide[END64 + LOCATOR];
  bool is_wide = fetch_record(source, end_at - sizeof wide, "PK\6\6", wide, sizeof wide) &&
                 memcmp(wide + END64, "PK\6\7", 4) == 0;
  uint64_t top = is_wide ? end_at - sizeof wide : end_at;
  uint64_t offset = is_wide ? number(wide + 48, 8) : number(end + 16, 4);
  found->count = is_wide ? number(wide + 32, 8) : number(end + 10, 2);
  found->bytes = is_wide ? number(wide + 40, 8) : number(end + 12, 4);
  found->at = top - found->bytes;
  found->origin = found->at - offset;
  return found->bytes <= top && offset <= found->at;
}

/* Numbers too large for their fields are in an extra field, in this order. */
static bool widen(member *entry, const uint8_t *extra, size_t left) {
  size_t length = 0;
  for (; left >= 4; extra += 4 + length, left -= 4 + length) {
    length = (size_t)number(extra + 2, 2);
    if (length > left - 4 || number(extra, 2) == 1) {
      break;
    }
  }
  length = left >= 4 && length <= left - 4 ? length : 0;
  uint64_t *fields[] = {&entry->file.bytes, &entry->packed_bytes, &entry->header_at};
  for (size_t i = 0, used = 0; i < TN_COUNT(fields); i++) {
    if (*fields[i] == UINT32_MAX) {
      if (used + 8 > length) {
        return false;
      }
      *fields[i] = number(extra + 4 + used, 8);
      used += 8;
    }
  }
  return entry->file.bytes <= INT64_MAX;
}

/* The name is made valid UTF-8, so that every language can give it back. */
static void add(tn_zip *zip, member *entry, const uint8_t *name, size_t length) {
  char *text = tn__arena_alloc(&zip->arena, length + 1, 1);
  if (!text || length == 0 || name[length - 1] == '/' || memchr(name, 0, length)) {
    return;
  }
  tn__utf8_repair(memcpy(text, name, length));
  entry->file.name = text;
  size_t place = 0;
  while (place < zip->count && strcmp(zip->files[place]->name, text) != 0) {
    place++;
  }
  zip->files[place] = &entry->file;
  zip->count += place == zip->count;
}

static bool read_entries(const directory *found, const uint8_t *at, member *entries, tn_zip *zip) {
  size_t left = (size_t)found->bytes;
  for (member *entry = entries; entry < entries + found->count; entry++) {
    if (left < ENTRY || memcmp(at, "PK\1\2", 4) != 0) {
      return false;
    }
    size_t name = (size_t)number(at + 28, 2);
    size_t extra = (size_t)number(at + 30, 2);
    size_t whole = ENTRY + name + extra + (size_t)number(at + 32, 2);
    *entry = (member){.flags = (uint16_t)number(at + 8, 2),
                      .method = (uint16_t)number(at + 10, 2),
                      .checksum = (uint32_t)number(at + 16, 4),
                      .packed_bytes = number(at + 20, 4),
                      .file.bytes = number(at + 24, 4),
                      .header_at = number(at + 42, 4)};
    if (whole > left || !widen(entry, at + ENTRY + name, extra) ||
        entry->header_at > found->at - found->origin) {
      return false;
    }
    entry->header_at += found->origin;
    add(zip, entry, at + ENTRY, name);
    at += whole;
    left -= whole;
  }
  return true;
}

tn_status tn__zip_list(const tn_zip_source *source, tn_zip *zip, tn_error *error) {
  uint8_t end[END];
  uint64_t end_at = 0;
  directory found;
  /* Weights may hold an end record's mark by chance. */
  if (!find_end(source, end, &end_at) || !locate(source, end, end_at, &found) || !found.count) {
    return TN_OK;
  }
  if (found.count > TN_ZIP_MOST_FILES || found.bytes > LARGEST_DIRECTORY) {
    return tn__fail(error, TN_UNSUPPORTED, "The zip lists more than %d files, or 1 MiB of names.",
                    TN_ZIP_MOST_FILES);
  }
  uint8_t *records = tn__alloc_dirty((size_t)found.bytes);
  member *entries = tn__arena_alloc(&zip->arena, (size_t)found.count, sizeof *entries);
  zip->files = tn__arena_alloc(&zip->arena, (size_t)found.count, sizeof *zip->files);
  bool whole = records && entries && zip->files &&
               fetch(source, found.at, records, (size_t)found.bytes) &&
               read_entries(&found, records, entries, zip);
  tn_status status = !records || zip->arena.failed ? tn__no_memory(error)
                     : whole                       ? TN_OK
                             : tn__fail(error, TN_BAD_MODEL, "The zip's directory is damaged.");
  tn__free(records);
  zip->count = status == TN_OK ? zip->count : 0;
  return status;
}

/* ---- Reading --------------------------------------------------------------------------------- */

/* CRC-32. */
static uint32_t checksum_of(const uint8_t *data, size_t bytes) {
  uint32_t table[256];
  for (uint32_t i = 0; i < 256; i++) {
    table[i] = i;
    for (int bit = 0; bit < 8; bit++) {
      table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xEDB88320 : 0);
    }
  }
  uint32_t sum = UINT32_MAX;
  for (size_t i = 0; i < bytes; i++) {
    sum = sum >> 8 ^ table[(uint8_t)sum ^ data[i]];
  }
  return ~sum;
}

static tn_status damaged(const member *entry, tn_error *error) {
  return tn__fail(error, TN_BAD_MODEL, "The packed file \"%s\" is damaged. Fetch the model again.",
                  entry->file.name);
}

/* Everything that can be known before memory is taken for it. */
static tn_status find_data(const tn_zip_source *source, const member *entry, uint64_t *at,
                           tn_error *error) {
  if ((entry->flags & ENCRYPTED) || (entry->method != STORED && entry->method != DEFLATED)) {
    return tn__fail(error, TN_UNSUPPORTED,
                    "The packed file \"%s\" is encrypted, or compressed by another method than "
                    "deflate. Open the model with a zip program.",
                    entry->file.name);
  }
  if (entry->file.bytes > TN_ZIP_LARGEST_FILE || entry->packed_bytes > TN_ZIP_LARGEST_FILE) {
    return tn__fail(error, TN_UNSUPPORTED,
                    "The packed file \"%s\" is over 1 GiB. Open the model with a zip program.",
                    entry->file.name);
  }
  uint8_t header[HEADER];
  if (!fetch_record(source, entry->header_at, "PK\3\4", header, HEADER)) {
    return damaged(entry, error);
  }
  *at = entry->header_at + HEADER + number(header + 26, 2) + number(header + 28, 2);
  bool possible = entry->method == STORED
                      ? entry->file.bytes == entry->packed_bytes
                      : entry->file.bytes <= entry->packed_bytes * BEST_DEFLATION;
  return possible && is_inside(source, *at, entry->packed_bytes) ? TN_OK : damaged(entry, error);
}

static tn_status unpack(const tn_zip_source *source, const member *entry, uint64_t at,
                        uint8_t *into, tn_error *error) {
  size_t packed_bytes = (size_t)entry->packed_bytes;
  size_t bytes = (size_t)entry->file.bytes;
  uint8_t *packed = entry->method == STORED ? into : tn__alloc_dirty(packed_bytes);
  if (!packed) {
    return tn__no_memory(error);
  }
  bool whole = fetch(source, at, packed, packed_bytes);
  if (packed != into) {
    whole = whole && tn__inflate(packed, packed_bytes, into, bytes);
    tn__free(packed);
  }
  return whole && checksum_of(into, bytes) == entry->checksum ? TN_OK : damaged(entry, error);
}

tn_status tn__zip_read(const tn_zip_source *source, const tn_packed_file *file, void **data,
                       tn_error *error) {
  const member *entry = (const member *)file;
  uint64_t at = 0;
  TN_TRY(find_data(source, entry, &at, error));
  TN_TRY(tn__ledger_admit(NULL, file->bytes, error));
  uint8_t *bytes = tn__alloc_dirty((size_t)file->bytes + 1);
  tn_status status = bytes ? unpack(source, entry, at, bytes, error) : tn__no_memory(error);
  if (status != TN_OK) {
    tn__free(bytes);
    return status;
  }
  bytes[file->bytes] = 0;
  *data = bytes;
  return TN_OK;
}
