#include "inputs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "files.h"
#include "list.h"
#include "npy.h"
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
  char *bytes = read_whole(path, NPY_MAGIC, &length);
  if (!bytes) {
    return fail(error, "Cannot read \"%s\": %s.", path, strerror(errno));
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

static bool other_rank(const tn_value_info *given, const tn_spec *spec, tn_error *error) {
  char *has = shape_text(given->shape, given->rank, NULL);
  char *needs = shape_text(spec->shape, (uint32_t)spec->rank, spec->dim_names);
  set_message(error, "Its file has the shape %s, and %s is needed. --shape can reshape it.", has,
              needs);
  free(has);
  free(needs);
  return false;
}

static bool read_tensor(const char *text, const tn_spec *spec, shape wanted, tn_value *tensor,
                        tn_error *error) {
  size_t length = strlen(text);
  bool is_file = length > 4 && !strcasecmp(text + length - 4, ".npy");
  if (!is_file && !list_parse(text, length, spec->dtype, tensor, error)) {
    is_file = spec->dtype != TN_STRING && access(text, F_OK) == 0;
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
  if (!wanted.known && is_file && spec->rank >= 0 && (uint32_t)spec->rank != info.rank) {
    return other_rank(&info, spec, error);
  }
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

/* Wider integers are 0 or 1, which suits indices and masks alike. */
static void fill_random(const tn_value_info *tensor, uint64_t *state) {
  bool any_byte = tensor->dtype == TN_INT8 || tensor->dtype == TN_UINT8;
  for (size_t i = 0; i < tensor->count; i++) {
    if (tensor->dtype == TN_FLOAT32) {
      ((float *)tensor->data)[i] = (float)(next_random(state) >> 7) / (float)(1 << 24);
    } else if (any_byte) {
      ((uint8_t *)tensor->data)[i] = (uint8_t)next_random(state);
    } else if (tensor->dtype == TN_INT32) {
      ((int32_t *)tensor->data)[i] = (int32_t)(next_random(state) & 1);
    }
  }
}

static bool random_tensor(const tn_spec *spec, shape wanted, uint64_t seed, tn_value *tensor,
                          tn_error *error) {
  if (spec->kind != TN_KIND_TENSOR) {
    return fail(error, "Only tensors can be random, and it is a %s.", spec->type);
  }
  if (!wanted.known && spec->rank < 0) {
    return fail(error, "Its rank is unknown, so a random value needs --shape.");
  }
  for (; !wanted.known && (int32_t)wanted.rank < spec->rank; wanted.rank++) {
    wanted.sizes[wanted.rank] = spec->shape[wanted.rank] < 0 ? 1 : spec->shape[wanted.rank];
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
  fill_random(&info, &seed);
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

/* Names and values may both hold an equals sign: the shortest name that the model has wins. */
static bool split_argument(const char *argument, const tn_signature *signature, size_t *position,
                           const char **text, tn_error *error) {
  tn_error *first_error = error;
  for (*text = argument; (*text = strchr(*text, '=')); first_error = NULL) {
    char *name = formatted("%.*s", (int)((*text)++ - argument), argument);
    bool found = tn_signature_find(signature, false, name, position, first_error) == TN_OK;
    free(name);
    if (found) {
      return true;
    }
  }
  return false;
}

static bool gather(const options *given, const tn_signature *signature, request *requests,
                   tn_error *error) {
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
    if (tn_signature_find(signature, false, pair->key, &position, error) != TN_OK) {
      return false;
    }
    shape *wanted = &requests[position].shape;
    wanted->known = shape_parse(pair->value, wanted->sizes, &wanted->rank);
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

bool make_inputs(const options *given, const tn_signature *signature, tn_io *inputs, size_t *count,
                 bool *guessed, tn_error *error) {
  request *requests = allocate(signature->input_count, sizeof *requests);
  /* What memory and bench measure seldom depends on the values. */
  bool random = given->random || given->command != COMMAND_RUN;
  bool ok = gather(given, signature, requests, error);
  for (size_t i = 0; ok && i < signature->input_count; i++) {
    const tn_spec *spec = signature->inputs[i];
    const request *asked = &requests[i];
    if (!asked->texts.count && spec->optional && !(random && asked->shape.known)) {
      continue;
    }
    tn_io *input = &inputs[(*count)++];
    input->name = spec->name;
    if (asked->texts.count) {
      ok = read_value(asked, spec, &input->value, error);
    } else if (random) {
      ok = random_tensor(spec, asked->shape, i + 1, &input->value, error);
      *guessed |= !asked->shape.known && count_free(spec) > 0;
    } else {
      ok = missing(spec, error);
    }
    if (!ok) {
      name_input(spec, error);
    }
  }
  for (size_t i = 0; i < signature->input_count; i++) {
    free(requests[i].texts.items);
  }
  free(requests);
  return ok;
}
