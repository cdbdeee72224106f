#include "list.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "number.h"
#include "text.h"

typedef struct {
  const char *at; /* in a copy of the text, which ends with a NUL */
  tn_dtype dtype;
  tn_error *error;

  char *items; /* each item's text without its quotes, and a NUL */
  size_t items_used;
  char *elements;
  size_t element_bytes, count, capacity;

  /* Depth 0 is the text as a whole, as if it had brackets around it. */
  int64_t sizes[TN_MAX_RANK + 1]; /* -1 until a list at that depth has ended */
  int item_depth;                 /* -1 until an item or an empty list is seen */

  bool comma_in_digits, other_separator; /* both together may be decimal commas */
} parser;

static const char spaces[] = " \t\r\n\v\f";

static bool is_one_of(char c, const char *set) { return c && strchr(set, c); }

/* ---- Items ----------------------------------------------------------------------------------- */

static bool take_hex(parser *p, int digits, uint32_t *value) {
  char hex[5] = {0};
  for (int i = 0; i < digits; i++) {
    if (!isxdigit((unsigned char)*p->at)) {
      return false;
    }
    hex[i] = *p->at++;
  }
  *value = (uint32_t)strtoul(hex, NULL, 16);
  return true;
}

/* JSON's escapes, with \' and \xFF. Returns how many bytes it wrote, or 0. */
static size_t take_escape(parser *p, char *into) {
  static const char letters[] = "bfnrt\\/\"'", meanings[] = "\b\f\n\r\t\\/\"'";
  char letter = *p->at;
  if (!letter) {
    return 0;
  }
  p->at++;
  uint32_t value = 0, low = 0;
  if (is_one_of(letter, letters)) {
    *into = meanings[strchr(letters, letter) - letters];
    return 1;
  }
  if (letter == 'x' && take_hex(p, 2, &value)) {
    *into = (char)value;
    return 1;
  }
  if (letter != 'u' || !take_hex(p, 4, &value)) {
    return 0;
  }
  if (value >> 10 == 0xD800 >> 10 && !strncmp(p->at, "\\u", 2)) {
    p->at += 2;
    if (take_hex(p, 4, &low) && low >> 10 == 0xDC00 >> 10) {
      value = 0x10000 + ((value & 0x3FF) << 10 | (low & 0x3FF));
    }
  }
  return utf8_encode(value, into);
}

static bool take_quoted(parser *p, char *text, size_t *length) {
  char quote = *p->at++;
  while (*p->at != quote) {
    if (!*p->at) {
      return fail(p->error, "Item %zu has no closing quote.", p->count + 1);
    }
    size_t added = 1;
    text[*length] = *p->at++;
    if (text[*length] == '\\' && !(added = take_escape(p, text + *length))) {
      return fail(p->error, "Item %zu has an unknown escape; write a backslash as \\\\.",
                  p->count + 1);
    }
    *length += added;
  }
  p->at++;
  return true;
}

static bool take_bare(parser *p, int depth, char *text, size_t *length) {
  const char *ends = p->dtype != TN_STRING ? ",;[]() \t\r\n\v\f" : depth ? ",]" : ",";
  *length = strcspn(p->at, ends);
  memcpy(text, p->at, *length);
  p->at += *length;
  while (*length > 0 && is_one_of(text[*length - 1], spaces)) {
    --*length;
  }
  if (p->dtype == TN_STRING && !depth && !strncmp(p->at, ", ", 2)) {
    return fail(p->error,
                "A comma and a space could be inside one string or between two. Write "
                "[\"one, string\"] or [\"two\", \"strings\"].");
  }
  return *length > 0 || fail(p->error, "Item %zu is missing.", p->count + 1);
}

static bool reach_depth(parser *p, int depth) {
  if (p->item_depth >= 0 && p->item_depth != depth) {
    return fail(p->error, "Its brackets are not nested equally deep, at item %zu.", p->count + 1);
  }
  p->item_depth = depth;
  return true;
}

/* One typed as an integer keeps its value, as it would from a file of integers. */
static bool changes_integer(const char *text, tn_dtype dtype) {
  const char *digits = text + is_one_of(*text, "+-");
  if (digits[strspn(digits, "0123456789")]) {
    return false;
  }
  uint64_t magnitude = 0;
  tn_tensor_options options = {.size = sizeof options,
                               .dtype = TN_UINT64,
                               .buffer = {.data = &magnitude, .bytes = sizeof magnitude}};
  tn_value whole = {0}, converted = {0};
  bool kept = !number_parse(digits, TN_UINT64, &magnitude) &&
              tn_tensor_create(&options, &whole, NULL) == TN_OK &&
              tn_tensor_convert(whole, dtype, &converted, NULL) == TN_OK;
  tn_value_release(whole);
  tn_value_release(converted);
  return !kept;
}

static bool take_item(parser *p, int depth) {
  char *text = p->items + p->items_used;
  size_t length = 0;
  if (!reach_depth(p, depth) || !(is_one_of(*p->at, "\"'") ? take_quoted(p, text, &length)
                                                           : take_bare(p, depth, text, &length))) {
    return false;
  }
  text[length] = '\0';
  p->items_used += length + 1;
  if (p->count == p->capacity) {
    p->capacity = p->capacity * 2 + 16;
    p->elements = reallocate(p->elements, p->capacity, p->element_bytes);
  }
  void *element = p->elements + p->count++ * p->element_bytes;
  if (p->dtype == TN_STRING) {
    *(tn_string *)element = (tn_string){text, length};
    return true;
  }
  const char *problem =
      strlen(text) == length ? number_parse(text, p->dtype, element) : "holds a NUL";
  if (problem) {
    return fail(p->error, "Item %zu, \"%.40s\", %s, and %s is needed.", p->count, text, problem,
                tn_dtype_name(p->dtype));
  }
  tn_dtype wide = widest_dtype(p->dtype);
  if ((wide == TN_FLOAT64 || wide == TN_COMPLEX128) && changes_integer(text, p->dtype)) {
    return fail(p->error, "Item %zu, \"%.40s\", would change as %s. Add .0 to have it rounded.",
                p->count, text, tn_dtype_name(p->dtype));
  }
  return true;
}

/* ---- Lists ----------------------------------------------------------------------------------- */

static bool take_separator(parser *p) {
  const char *start = p->at;
  bool new_line = is_one_of(start[strspn(start, " \t")], "\r\n");
  p->at += strspn(p->at, spaces);
  if (!*p->at || is_one_of(*p->at, "])")) {
    return true;
  }
  if (*p->at == ',') {
    if (p->dtype != TN_STRING && isdigit((unsigned char)p->at[-1]) &&
        isdigit((unsigned char)p->at[1])) {
      p->comma_in_digits = true;
      if (p->at[1] == '0' && isdigit((unsigned char)p->at[2])) {
        return fail(p->error,
                    "The comma in \"%.5s\" could be inside one number or between two. Write "
                    "numbers as 1000.05, with no leading zeros.",
                    p->at - 1);
      }
    }
    p->at++;
  } else if (*p->at == ';') {
    p->other_separator = true;
    p->at++;
  } else if (!is_one_of(*p->at, "[(") && !new_line) {
    if (p->at == start) {
      return fail(p->error, "A comma is missing after item %zu.", p->count);
    }
    if (p->dtype != TN_STRING && p->at == start + 1 && isdigit((unsigned char)start[-1]) &&
        *p->at == '0' && strspn(p->at, "0123456789") == 3) {
      return fail(p->error,
                  "The space in \"%.5s\" could be inside one number or between two. Write "
                  "numbers as 1000, with no leading zeros.",
                  start - 1);
    }
    p->other_separator = true;
  }
  if (p->comma_in_digits && p->other_separator) {
    return fail(p->error,
                "It mixes commas with spaces or semicolons, so a comma could be a decimal "
                "point. Write decimals as 1.5, and use one separator.");
  }
  return true;
}

static bool take_list(parser *p, int depth, char close) {
  int64_t size = 0;
  for (; p->at += strspn(p->at, spaces), *p->at != close; size++) {
    bool opens = *p->at == '[' || (*p->at == '(' && p->dtype != TN_STRING);
    if (!*p->at || (is_one_of(*p->at, "])") && p->dtype != TN_STRING)) {
      return fail(p->error, "Its brackets do not match.");
    }
    if (opens && depth == TN_MAX_RANK) {
      return fail(p->error, "It has more than %d dimensions.", TN_MAX_RANK);
    }
    if (!(opens ? take_list(p, depth + 1, *p->at++ == '[' ? ']' : ')') : take_item(p, depth)) ||
        !take_separator(p)) {
      return false;
    }
  }
  p->at += close != '\0';
  if (p->sizes[depth] >= 0 && p->sizes[depth] != size) {
    return fail(p->error, "Its rows differ in length: %lld, then %lld.", (long long)p->sizes[depth],
                (long long)size);
  }
  p->sizes[depth] = size;
  return size > 0 || reach_depth(p, depth);
}

static bool create_tensor(const parser *p, tn_dtype dtype, tn_value *tensor) {
  if (p->sizes[0] == 0) {
    return fail(p->error, "It has no value. Write [] for no elements%s.",
                p->dtype == TN_STRING ? ", or [\"\"] for an empty string" : "");
  }
  int outermost = p->sizes[0] == 1;
  tn_tensor_options options = {
      .size = sizeof options,
      .dtype = dtype,
      .rank = (uint32_t)(p->item_depth + 1 - outermost),
      .shape = p->sizes + outermost,
      .buffer = {.data = p->elements, .bytes = p->count * p->element_bytes}};
  return tn_tensor_create(&options, tensor, p->error) == TN_OK;
}

/* Numbers pasted from a page or a document come with its typography. */
static void to_ascii(char *text) {
  static const struct {
    const char *from;
    char to;
  } signs[] = {{u8"\u00a0", ' '}, {u8"\u2009", ' '}, {u8"\u202f", ' '}, {u8"\u2212", '-'}};
  char *into = text;
  for (; *text; into++) {
    size_t length = 1;
    *into = *text;
    for (size_t i = 0; i < COUNT(signs) && length == 1; i++) {
      if (!strncmp(text, signs[i].from, strlen(signs[i].from))) {
        length = strlen(signs[i].from);
        *into = signs[i].to;
      }
    }
    text += length;
  }
  *into = '\0';
}

bool list_parse(const char *text, size_t length, tn_dtype dtype, tn_value *tensor,
                tn_error *error) {
  if (memchr(text, 0, length)) {
    return fail(error, "It holds a NUL; inside quotes, write one as \\x00.");
  }
  char *copy = memcpy(allocate(length + 1, 1), text, length);
  if (dtype != TN_STRING) {
    to_ascii(copy);
  }
  tn_dtype wide = dtype == TN_STRING ? TN_STRING : widest_dtype(dtype);
  parser p = {.at = copy + (strncmp(copy, "\xEF\xBB\xBF", 3) ? 0 : 3),
              .dtype = dtype,
              .error = error,
              .items = allocate(length + 1, 2),
              .element_bytes = wide == TN_STRING ? sizeof(tn_string) : tn_dtype_bits(wide) / 8,
              .item_depth = -1};
  memset(p.sizes, -1, sizeof p.sizes);
  bool ok = take_list(&p, 0, '\0') && create_tensor(&p, wide, tensor);
  free(p.elements);
  free(p.items);
  free(copy);
  return ok;
}
