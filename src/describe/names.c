#include "describe/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int tn__natural_compare(const char *first, const char *second) {
  static const char digits[] = "0123456789";
  const char *a = first;
  const char *b = second;
  while (*a && *b) {
    if (strchr(digits, *a) && strchr(digits, *b)) {
      a += strspn(a, "0");
      b += strspn(b, "0");
      size_t a_length = strspn(a, digits);
      size_t b_length = strspn(b, digits);
      int order = a_length == b_length ? memcmp(a, b, a_length) : a_length < b_length ? -1 : 1;
      if (order != 0) {
        return order;
      }
      a += a_length;
      b += b_length;
    } else if (*a == *b) {
      a++;
      b++;
    } else {
      break;
    }
  }
  return *a == *b ? strcmp(first, second) : (uint8_t)*a - (uint8_t)*b;
}

static int by_name(const void *first, const void *second) {
  const tn_spec *a = *(const tn_spec *const *)first;
  const tn_spec *b = *(const tn_spec *const *)second;
  int order = tn__natural_compare(a->name, b->name);
  return order ? order : (a > b) - (a < b);
}

static int by_key(const void *first, const void *second) {
  return tn__natural_compare(((const tn_ordered_signature *)first)->ordered.key,
                             ((const tn_ordered_signature *)second)->ordered.key);
}

static const char *type_of(tn_arena *arena, const tn_spec *spec) {
  const char *dtype = tn_dtype_name(spec->dtype);
  const char *item = spec->item ? spec->item->type : "unknown";
  const char *open = spec->optional ? "optional<" : "";
  const char *close = spec->optional ? ">" : "";
  char type[1024];
  if (spec->kind == TN_KIND_SEQUENCE) {
    snprintf(type, sizeof type, "%ssequence<%s>%s", open, item, close);
  } else if (spec->kind == TN_KIND_MAP) {
    snprintf(type, sizeof type, "%smap<%s,%s>%s", open, dtype, item, close);
  } else if (spec->optional) {
    snprintf(type, sizeof type, "optional<%s>", dtype);
  } else {
    return dtype;
  }
  return tn__arena_string(arena, type);
}

/* False if it, or an item within it, is past the limits. */
static bool complete(tn_arena *arena, tn_spec *spec, unsigned depth) {
  spec->name = spec->name ? spec->name : "";
  spec->tensor_name = spec->tensor_name ? spec->tensor_name : spec->name;
  spec->rank = spec->kind == TN_KIND_TENSOR ? spec->rank : -1;
  if (spec->rank > TN_MAX_RANK || depth > TN_MAX_NESTING) {
    return false;
  }
  if (spec->rank > 0 && !spec->dim_names) {
    const char **names = tn__arena_alloc(arena, (size_t)spec->rank, sizeof *names);
    for (int32_t i = 0; names && i < spec->rank; i++) {
      names[i] = "";
    }
    spec->dim_names = names;
  }
  if (spec->item && !complete(arena, (tn_spec *)spec->item, depth + 1)) {
    return false;
  }
  spec->type = type_of(arena, spec);
  return true;
}

static tn_status order_specs(tn_arena *arena, tn_spec *specs, size_t count, bool sort,
                             const tn_spec *const **ordered, tn_error *error) {
  const tn_spec **pointers = tn__arena_alloc(arena, count, sizeof *pointers);
  if (!pointers) {
    return tn__no_memory(error);
  }
  for (size_t i = 0; i < count; i++) {
    if (!complete(arena, &specs[i], 0)) {
      return tn__fail(error, TN_UNSUPPORTED,
                      "\"%s\" has more than %d dimensions, or is nested more than %d deep.",
                      specs[i].name, TN_MAX_RANK, TN_MAX_NESTING);
    }
    pointers[i] = &specs[i];
  }
  if (sort) {
    qsort(pointers, count, sizeof *pointers, by_name);
  }
  *ordered = pointers;
  return TN_OK;
}

tn_status tn__order_signatures(tn_description *description, tn_order order, tn_info *info,
                               tn_error *error) {
  tn_arena *arena = &description->arena;
  size_t count = description->signature_count;
  tn_ordered_signature *signatures = tn__arena_alloc(arena, count, sizeof *signatures);
  const tn_signature **pointers = tn__arena_alloc(arena, count, sizeof *pointers);
  if (arena->failed) {
    return tn__no_memory(error);
  }
  for (size_t i = 0; i < count; i++) {
    const tn_raw_signature *raw = signatures[i].raw = &description->signatures[i];
    tn_signature *ordered = &signatures[i].ordered;
    bool sort = raw->keyed && order == TN_ORDER_NAME;
    ordered->key = raw->key ? raw->key : "";
    ordered->input_count = raw->input_count;
    ordered->output_count = raw->output_count;
    TN_TRY(order_specs(arena, raw->inputs, raw->input_count, sort, &ordered->inputs, error));
    ordered->weight_count = raw->weight_count;
    if (raw->weight_count) {
      TN_TRY(order_specs(arena, raw->inputs + raw->input_count, raw->weight_count, false,
                         &ordered->weights, error));
    }
    TN_TRY(order_specs(arena, raw->outputs, raw->output_count, sort, &ordered->outputs, error));
  }
  if (order == TN_ORDER_NAME) {
    qsort(signatures, count, sizeof *signatures, by_key);
  }
  info->default_signature = NULL;
  for (size_t i = 0; i < count; i++) {
    pointers[i] = &signatures[i].ordered;
    if (count == 1 || strcmp(pointers[i]->key, "serving_default") == 0) {
      info->default_signature = pointers[i];
    }
  }
  info->signatures = pointers;
  info->signature_count = count;
  return arena->failed ? tn__no_memory(error) : TN_OK;
}

void tn__error_add_names(tn_error *error, const tn_spec *const *specs, size_t count) {
  enum { MOST = 24 };
  for (size_t i = 0; i < count && i < MOST; i++) {
    tn__error_add(error, "%s\"%s\"", i ? ", " : "", specs[i]->name);
  }
  tn__error_add(error, "%s", count == 0 ? "none." : count > MOST ? ", and more." : ".");
}

tn_status tn_info_signature(const tn_info *info, const char *key, const tn_signature **signature,
                            tn_error *error) {
  if (signature) {
    *signature = NULL;
  }
  if (!info || !signature) {
    return tn__missing(error, "info` or `signature");
  }
  *signature = key && key[0] ? NULL : info->default_signature;
  for (size_t i = 0; key && !*signature && i < info->signature_count; i++) {
    *signature = strcmp(info->signatures[i]->key, key) == 0 ? info->signatures[i] : NULL;
  }
  if (*signature) {
    return TN_OK;
  }
  if (key && key[0]) {
    tn__error_set(error, TN_INVALID_ARGUMENT, "The model has no signature \"%s\". It has ", key);
  } else {
    tn__error_set(error, TN_INVALID_ARGUMENT, "The model has several signatures. Name one of ");
  }
  for (size_t i = 0; i < info->signature_count; i++) {
    const char *known = info->signatures[i]->key;
    tn__error_add(error, known[0] ? "%s\"%s\"" : "%s%snone", i ? ", " : "", known);
  }
  tn__error_add(error, ".");
  return TN_INVALID_ARGUMENT;
}

tn_status tn_signature_find(const tn_signature *signature, bool output, const char *name,
                            size_t *position, tn_error *error) {
  if (position) {
    *position = 0;
  }
  if (!signature || !name || !position) {
    return tn__missing(error, "signature`, `name` or `position");
  }
  const tn_spec *const *specs = output ? signature->outputs : signature->inputs;
  size_t count = output ? signature->output_count : signature->input_count;
  /* Every key comes before any tensor name, as one may be spelled like another's. */
  for (size_t i = 0; i < 2 * count; i++) {
    if (strcmp(i < count ? specs[i]->name : specs[i - count]->tensor_name, name) == 0) {
      *position = i < count ? i : i - count;
      return TN_OK;
    }
  }
  const char *side = output ? "output" : "input";
  tn__error_set(error, TN_INVALID_ARGUMENT, "The model has no %s \"%s\". Its %ss are ", side, name,
                side);
  tn__error_add_names(error, specs, count);
  return TN_INVALID_ARGUMENT;
}

tn_status tn_signature_input(const tn_signature *signature, const char *name, const tn_spec **spec,
                             tn_error *error) {
  if (spec) {
    *spec = NULL;
  }
  if (!signature || !name || !spec) {
    return tn__missing(error, "signature`, `name` or `spec");
  }
  size_t position = 0;
  if (tn_signature_find(signature, false, name, &position, NULL) == TN_OK) {
    *spec = signature->inputs[position];
  }
  for (size_t i = 0; !*spec && i < signature->weight_count; i++) {
    *spec = strcmp(signature->weights[i]->name, name) == 0 ? signature->weights[i] : NULL;
  }
  if (*spec) {
    return TN_OK;
  }
  tn_signature_find(signature, false, name, &position, error); /* for its message */
  if (signature->weight_count) {
    tn__error_add(error, " The weights that a run may replace are ");
    tn__error_add_names(error, signature->weights, signature->weight_count);
  }
  return TN_INVALID_ARGUMENT;
}

tn_status tn_spec_infer_shape(const tn_spec *spec, size_t count, int64_t shape[TN_MAX_RANK],
                              uint32_t *rank, tn_error *error) {
  if (rank) {
    *rank = 0;
  }
  if (!spec || !shape || !rank) {
    return tn__missing(error, "spec`, `shape` or `rank");
  }
  if (spec->kind != TN_KIND_TENSOR || spec->rank > TN_MAX_RANK) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "\"%s\" needs %s, not a flat list.", spec->name,
                    spec->type);
  }
  size_t fixed = 1;
  size_t free_count = 0;
  for (int32_t i = 0; i < spec->rank; i++) {
    free_count += spec->shape[i] < 0;
    if (spec->shape[i] >= 0 && __builtin_mul_overflow(fixed, spec->shape[i], &fixed)) {
      fixed = SIZE_MAX;
    }
  }
  bool fits = spec->rank < 0 || (free_count && fixed ? count % fixed == 0 : count == fixed);
  if (!fits) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "\"%s\" was given %zu elements, but %s %s needs %s%zu.", spec->name, count,
                    spec->type, tn__shape_text(spec->rank, spec->shape).text,
                    free_count && fixed ? "a multiple of " : "", fixed);
  }
  if (free_count > 0 && (fixed == 0 || (free_count > 1 && count != fixed))) {
    return tn__fail(
        error, TN_INVALID_ARGUMENT,
        "\"%s\" was given %zu elements, which fit %s in more than one way. Give its shape.",
        spec->name, count, tn__shape_text(spec->rank, spec->shape).text);
  }
  /* Where any shape will do, a flat list is just that. */
  *rank = spec->rank < 0 ? 1 : (uint32_t)spec->rank;
  for (uint32_t i = 0; i < *rank; i++) {
    shape[i] = spec->rank < 0 || spec->shape[i] < 0 ? (int64_t)(count / fixed) : spec->shape[i];
  }
  return TN_OK;
}
