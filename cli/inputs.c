#include "inputs.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "files.h"
#include "list.h"
#include "npy.h"
#include "os/file.h"
#include "print.h"
#include "values.h"

typedef struct {
  bool known;
  uint32_t rank;
  int64_t sizes[TN_MAX_RANK];
} shape;

/* What the command line says about one input. */
typedef struct {
  words texts;
  shape shape;
} request;

/* ---- Named dimensions ------------------------------------------------------------------------ */

/* The sizes that names have been given. The first for a name holds. */
typedef struct {
  struct dimension {
    const char *name;
    int64_t size;
  } * items;
  size_t count;
} dimensions;

static void note_size(dimensions *known, const char *name, int64_t size) {
  known->items = reallocate(known->items, known->count + 1, sizeof *known->items);
  known->items[known->count++] = (struct dimension){name, size};
}

static void note_shape(dimensions *known, const tn_spec *spec, uint32_t rank,
                       const int64_t *sizes) {
  for (int32_t axis = 0; spec->rank == (int32_t)rank && axis < spec->rank; axis++) {
    if (spec->shape[axis] < 0 && spec->dim_names[axis][0]) {
      note_size(known, spec->dim_names[axis], sizes[axis]);
    }
  }
}

/* -1 if it has none. The name is `length` bytes long. */
static int64_t size_of(const dimensions *known, const char *name, size_t length) {
  for (size_t i = 0; i < known->count; i++) {
    if (strncmp(known->items[i].name, name, length) == 0 && !known->items[i].name[length]) {
      return known->items[i].size;
    }
  }
  return -1;
}

/* A name with no size counts as 1. Exporters also write sums: "past_sequence_length + 1". */
static int64_t size_or_guess(const dimensions *known, const char *name, bool *guessed) {
  int64_t total = size_of(known, name, strlen(name));
  if (total >= 0) {
    return total;
  }
  total = 0;
  for (const char *term = name, *plus = name; plus; term = plus ? plus + 3 : NULL) {
    plus = strstr(term, " + ");
    size_t length = plus ? (size_t)(plus - term) : strlen(term);
    bool is_number = term != name && length && strspn(term, "0123456789") == length;
    int64_t size = is_number ? strtoll(term, NULL, 10) : size_of(known, term, length);
    *guessed |= size < 0;
    if (__builtin_add_overflow(total, size < 0 ? 1 : size, &total)) {
      return INT64_MAX;
    }
  }
  return total;
}

/* ---- Tensors --------------------------------------------------------------------------------- */

static bool convert(tn_value *tensor, const tn_spec *spec, tn_error *error) {
  if (look_at(*tensor).dtype == spec->dtype) {
    return true;
  }
  tn_value converted;
  if (tn_tensor_convert(*tensor, spec->dtype, &converted, error) != TN_OK) {
    return false;
  }
  tn_value_release(*tensor);
  *tensor = converted;
  return true;
}

/* SIZE_MAX if it does not fit. */
static size_t count_elements(const shape *of) {
  size_t count = 1;
  for (uint32_t axis = 0; axis < of->rank; axis++) {
    if (__builtin_mul_overflow(count, of->sizes[axis], &count)) {
      count = SIZE_MAX;
    }
  }
  return count;
}

static bool reshape(tn_value *tensor, const shape *to, tn_error *error) {
  tn_value_info info = look_at(*tensor);
  if (count_elements(to) != info.count) {
    return fail(error, "It has %zu elements, and its --shape needs %zu.", info.count,
                count_elements(to));
  }
  tn_tensor_options layout = {.size = sizeof layout,
                              .dtype = info.dtype,
                              .rank = to->rank,
                              .shape = to->sizes,
                              .buffer = {.data = info.data, .bytes = info.bytes}};
  tn_value reshaped;
  if (tn_tensor_create(&layout, &reshaped, error) != TN_OK) {
    return false;
  }
  tn_value_release(*tensor);
  *tensor = reshaped;
  return true;
}

static bool read_file(const char *path, const tn_spec *spec, tn_value *tensor, tn_error *error) {
  size_t length = 0;
  char *bytes = read_whole(path, NPY_MAGIC, &length, error);
  if (!bytes) {
    return false;
  }
  bool ok = npy_parse(bytes, length, spec->dtype, tensor, error);
  free(bytes);
  return ok || fail(error, "Cannot use \"%s\". %s", path, error->message);
}

static int count_free(const tn_spec *spec) {
  int count = 0;
  for (int32_t axis = 0; axis < spec->rank; axis++) {
    count += spec->shape[axis] < 0;
  }
  return count;
}

/* Adds to a failure, since the likely mistake is to give the real numbers. */
static bool explain_quantized(const tn_spec *spec, tn_error *error) {
  if (spec->scale_count == 1) {
    set_message(error, "%s It is quantized: give round(value / %g) %+lld.", error->message,
                spec->scales[0], (long long)spec->zero_points[0]);
  }
  return false;
}

static bool read_tensor(const char *text, const tn_spec *spec, shape wanted, tn_value *tensor,
                        tn_error *error) {
  size_t length = strlen(text);
  bool is_file = length > 4 && !strcasecmp(text + length - 4, ".npy");
  if (!is_file && !list_parse(text, length, spec->dtype, tensor, error)) {
    is_file = spec->dtype != TN_STRING && tn__file_kind(text) != TN_FILE_MISSING;
    if (!is_file) {
      return explain_quantized(spec, error);
    }
  }
  if (is_file && !read_file(text, spec, tensor, error)) {
    return false;
  }
  if (!convert(tensor, spec, error)) {
    return explain_quantized(spec, error);
  }
  tn_value_info info = look_at(*tensor);
  if (!wanted.known && !is_file && info.rank <= 1 && spec->rank >= 0) {
    if (tn_spec_infer_shape(spec, info.count, wanted.sizes, &wanted.rank, error) != TN_OK) {
      return count_free(spec) > 1
                 ? fail(error, "%s Use --shape, or nested brackets.", error->message)
                 : false;
    }
    wanted.known = true;
  }
  return !wanted.known || reshape(tensor, &wanted, error);
}

/* ---- Random tensors ---------------------------------------------------------------------------
 */

static uint32_t next_random(uint64_t *state) {
  *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
  return (uint32_t)(*state >> 33);
}

/* Wider integers are 0 or 1, which suits any index. */
static void fill_random(const tn_value_info *tensor, bool ones, uint64_t *state) {
  bool any_byte = tensor->dtype == TN_INT8 || tensor->dtype == TN_UINT8;
  for (size_t i = 0; i < tensor->count; i++) {
    if (tensor->dtype == TN_FLOAT32) {
      ((float *)tensor->data)[i] = (float)(next_random(state) >> 7) / (float)(1 << 24);
    } else if (any_byte) {
      ((uint8_t *)tensor->data)[i] = (uint8_t)next_random(state);
    } else if (tensor->dtype == TN_INT32) {
      ((int32_t *)tensor->data)[i] = ones ? 1 : (int32_t)(next_random(state) & 1);
    }
  }
}

static bool random_tensor(const tn_spec *spec, shape wanted, uint64_t seed, tn_value *tensor,
                          tn_error *error) {
  if (spec->kind != TN_KIND_TENSOR) {
    return fail(error, "Only tensors can be random, and it is a %s.", spec->type);
  }
  if (!wanted.known) {
    return fail(error, "Its rank is unknown, so a random value needs --shape.");
  }
  /* Strings are left empty, and the types narrower than NumPy's are left zero. */
  tn_dtype made = spec->dtype;
  if (made < TN_STRING && made != TN_INT8 && made != TN_UINT8) {
    made = made >= TN_INT8 && made <= TN_BOOL ? TN_INT32 : TN_FLOAT32;
  }
  size_t bits = 0;
  if (__builtin_mul_overflow(count_elements(&wanted), tn_dtype_bits(made), &bits)) {
    return fail(error, "Its shape is too large.");
  }
  tn_tensor_options layout = {.size = sizeof layout,
                              .dtype = made,
                              .rank = wanted.rank,
                              .shape = wanted.sizes,
                              .buffer = {.bytes = bits / 8 + (bits % 8 != 0)}};
  if (tn_tensor_create(&layout, tensor, error) != TN_OK) {
    return false;
  }
  tn_value_info info = look_at(*tensor);
  /* A zero in one of these would leave a model nothing to work on. */
  bool ones = strstr(spec->name, "attention_mask") || strstr(spec->name, "input_mask") ||
              strstr(spec->name, "length");
  fill_random(&info, ones, &seed);
  return convert(tensor, spec, error);
}

/* ---- Inputs ---------------------------------------------------------------------------------- */

/* The name is repeated: once for each item of a sequence, or for a map's keys and its values. */
static bool read_container(const request *asked, const tn_spec *spec, tn_value *value,
                           tn_error *error) {
  static const int64_t any_length[] = {-1};
  static const char *const unnamed[] = {""};
  size_t count = asked->texts.count;
  if (!spec->item || spec->item->kind != TN_KIND_TENSOR) {
    return fail(error, "A %s cannot be given on the command line.", spec->type);
  }
  if (spec->kind == TN_KIND_MAP && count != 2) {
    return fail(error, "It is a %s: give it twice, first the keys and then the values.",
                spec->type);
  }
  tn_value *items = allocate(count, sizeof *items);
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) {
    tn_spec item = *spec->item;
    if (spec->kind == TN_KIND_MAP) {
      item.dtype = i == 0 ? spec->dtype : item.dtype;
      item.rank = 1;
      item.shape = any_length;
      item.dim_names = unnamed;
    }
    ok = read_tensor(asked->texts.items[i], &item, asked->shape, &items[i], error);
  }
  ok = ok && tn_value_create(spec->kind, items, count, value, error) == TN_OK;
  for (size_t i = 0; i < count; i++) {
    tn_value_release(items[i]);
  }
  free(items);
  return ok;
}

static bool read_value(const request *asked, const tn_spec *spec, tn_value *value,
                       tn_error *error) {
  if (spec->kind != TN_KIND_TENSOR) {
    return read_container(asked, spec, value, error);
  }
  return asked->texts.count == 1
             ? read_tensor(asked->texts.items[0], spec, asked->shape, value, error)
             : fail(error, "It is given more than once.");
}

/* The weights that a run may replace are counted after the inputs. */
static const tn_spec *input_at(const tn_signature *signature, size_t position) {
  return position < signature->input_count ? signature->inputs[position]
                                           : signature->weights[position - signature->input_count];
}

static bool find_input(const tn_signature *signature, const char *name, size_t *position,
                       tn_error *error) {
  const tn_spec *spec = NULL;
  if (tn_signature_input(signature, name, &spec, error) != TN_OK) {
    return false;
  }
  for (*position = 0; input_at(signature, *position) != spec;) {
    ++*position;
  }
  return true;
}

/* Names and values may both hold an equals sign: the shortest name that the model has wins. */
static bool split_argument(const char *argument, const tn_signature *signature, size_t *position,
                           const char **text, tn_error *error) {
  tn_error *first_error = error;
  for (*text = argument; (*text = strchr(*text, '=')); first_error = NULL) {
    char *name = formatted("%.*s", (int)((*text)++ - argument), argument);
    bool found = find_input(signature, name, position, first_error);
    free(name);
    if (found) {
      return true;
    }
  }
  return false;
}

static bool has_dimension(const tn_signature *signature, const char *name) {
  for (size_t i = 0; name[0] && i < signature->input_count; i++) {
    for (int32_t axis = 0; axis < signature->inputs[i]->rank; axis++) {
      const tn_spec *spec = signature->inputs[i];
      if (spec->shape[axis] < 0 && strcmp(spec->dim_names[axis], name) == 0) {
        return true;
      }
    }
  }
  return false;
}

static bool gather(const options *given, const tn_signature *signature, request *requests,
                   dimensions *known, tn_error *error) {
  size_t position = 0;
  for (size_t i = 0; i < given->arguments.count; i++) {
    const char *text = NULL;
    if (!split_argument(given->arguments.items[i], signature, &position, &text, error)) {
      return false;
    }
    words *texts = &requests[position].texts;
    texts->items = reallocate(texts->items, texts->count + 1, sizeof *texts->items);
    texts->items[texts->count++] = text;
  }
  for (size_t i = 0; i < given->shapes.count; i++) {
    const tn_setting *pair = &given->shapes.items[i];
    shape wanted;
    wanted.known = shape_parse(pair->value, wanted.sizes, &wanted.rank);
    if (find_input(signature, pair->key, &position, error)) {
      requests[position].shape = wanted;
    } else if (!has_dimension(signature, pair->key)) {
      return fail(error, "%s Nor has it a free dimension of that name.", error->message);
    } else if (wanted.rank != 1) {
      return fail(error, "\"%s\" is a dimension, so --shape needs one size for it.", pair->key);
    } else {
      note_size(known, pair->key, wanted.sizes[0]);
    }
  }
  for (size_t i = 0; i < signature->input_count; i++) {
    if (requests[i].shape.known) {
      note_shape(known, signature->inputs[i], requests[i].shape.rank, requests[i].shape.sizes);
    }
  }
  return true;
}

static bool missing(const tn_spec *spec, tn_error *error) {
  char *sizes = shape_text(spec->shape, spec->rank > 0 ? (uint32_t)spec->rank : 0, spec->dim_names);
  set_message(error, "It is missing, and needs %s %s. Give %s=FILE.npy, %s=1,2,3 or --random.",
              spec->type, spec->rank < 0 ? "of any shape" : sizes, spec->name, spec->name);
  free(sizes);
  return false;
}

/* The library's own messages may start with the name already. */
static void name_input(const tn_spec *spec, tn_error *error) {
  char *start = formatted("Input \"%s\"", spec->name);
  if (strncmp(error->message, start, strlen(start)) != 0) {
    set_message(error, "%s: %s", start, error->message);
  }
  free(start);
}

/* Named sizes settle a flat list that would fit in several ways. */
static bool give(const request *asked, const tn_spec *spec, dimensions *known, tn_value *value,
                 tn_error *error) {
  int64_t sizes[TN_MAX_RANK];
  tn_spec narrowed = *spec;
  if (count_free(spec) > 1) {
    for (int32_t axis = 0; axis < spec->rank; axis++) {
      const char *name = spec->dim_names[axis];
      sizes[axis] = spec->shape[axis] < 0 ? size_of(known, name, strlen(name)) : spec->shape[axis];
    }
    narrowed.shape = sizes;
  }
  if (!read_value(asked, &narrowed, value, error)) {
    return false;
  }
  tn_value_info info = look_at(*value);
  note_shape(known, spec, info.rank, info.shape);
  return true;
}

static shape random_shape(const tn_spec *spec, const dimensions *known, bool *guessed) {
  shape made = {.known = spec->rank >= 0};
  for (; (int32_t)made.rank < spec->rank; made.rank++) {
    int64_t size = spec->shape[made.rank];
    made.sizes[made.rank] =
        size < 0 ? size_or_guess(known, spec->dim_names[made.rank], guessed) : size;
  }
  return made;
}

bool make_inputs(const options *given, const tn_signature *signature, tn_io *inputs, size_t *count,
                 bool *guessed, tn_error *error) {
  size_t total = signature->input_count + signature->weight_count;
  request *requests = allocate(total, sizeof *requests);
  dimensions known = {0};
  /* What memory and bench measure seldom depends on the values. */
  bool random = given->random || given->command != COMMAND_RUN;
  bool ok = gather(given, signature, requests, &known, error);
  /* Twice over, as the values that are given lend their sizes to the random ones. */
  for (size_t step = 0; ok && step < 2 * total; step++) {
    size_t i = step < total ? step : step - total;
    const tn_spec *spec = input_at(signature, i);
    const request *asked = &requests[i];
    bool is_given = asked->texts.count > 0;
    if (is_given != (step < total) ||
        (!is_given && spec->optional && !(random && asked->shape.known))) {
      continue;
    }
    tn_io *input = &inputs[(*count)++];
    input->name = spec->name;
    if (is_given) {
      ok = give(asked, spec, &known, &input->value, error);
    } else if (random) {
      shape wanted = asked->shape.known ? asked->shape : random_shape(spec, &known, guessed);
      ok = random_tensor(spec, wanted, i + 1, &input->value, error);
    } else {
      ok = missing(spec, error);
    }
    if (!ok) {
      name_input(spec, error);
    }
  }
  for (size_t i = 0; i < total; i++) {
    free(requests[i].texts.items);
  }
  free(requests);
  free(known.items);
  return ok;
}
