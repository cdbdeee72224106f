/* Packed strings and MemoryViews to tensors. */
#include "native.h"

/* Below this, copying a string is cheaper than lending it. */
enum { SMALLEST_LOAN = 64 << 10 };

/* ---- Loans: Ruby's memory under a tensor, kept alive and in place until the tensor is gone ----
 */

typedef struct loan {
  struct loan *next;
  struct loan **link;
  VALUE string;
  rb_memory_view_t view;
  int holders; /* the scope that made it, and the tensor */
} loan;

static loan *loans;
static tn_queue returned_loans;

static void mark_loans(void *list) {
  for (const loan *each = *(loan **)list; each; each = each->next) {
    rb_gc_mark(each->string);
  }
}

static const rb_data_type_t loans_type = {
    .wrap_struct_name = "Tenure loans",
    .function = {.dmark = mark_loans},
};

/* Releasing a view may call Ruby, so this is reached only through tnr_return_loans. */
static void loan_release(void *context) {
  loan *ended = context;
  if (--ended->holders > 0) {
    return;
  }
  if (ended->view.obj) {
    rb_memory_view_release(&ended->view);
  }
  *ended->link = ended->next;
  if (ended->next) {
    ended->next->link = ended->link;
  }
  ruby_xfree(ended);
}

static void loan_release_later(void *ended) { tn_queue_post(returned_loans, loan_release, ended); }

static loan *loan_new(tnr_scope *scope) {
  void **slot = tnr_scope_block(scope, loan_release_later);
  loan *made = ZALLOC(loan);
  made->holders = 1;
  made->link = &loans;
  made->next = loans;
  if (loans) {
    loans->link = &made->next;
  }
  loans = made;
  return *slot = made;
}

/* Creates the tensor on the loan's own memory where `lend` and the alignment allow, else a copy. */
static tn_value create_from(const tnr_place *place, const tn_spec *spec, tn_tensor_options *options,
                            loan *source, bool lend) {
  size_t size = (tn_dtype_bits(options->dtype) + 7) / 8;
  if (!lend || (uintptr_t)options->buffer.data % size != 0) {
    options->flags &= ~(uint32_t)TN_TENSOR_READ_ONLY;
    return tnr_create(place, spec, options);
  }
  tn_value *tensor = tnr_scope_value(place->scope);
  options->buffer.owner = TN_OWNER_ADOPTED;
  options->buffer.release = loan_release;
  options->buffer.context = source;
  options->buffer.queue = returned_loans;
  source->holders++;
  return tnr_create_in(tensor, place, spec, options);
}

void tnr_return_loans(void) {
  if (loans) {
    tn_queue_drain(returned_loans);
  }
}

void tnr_init_loans(void) {
  tn_error error;
  tnr_check(tn_queue_create(NULL, NULL, &returned_loans, &error), &error);
  rb_gc_register_mark_object(TypedData_Wrap_Struct(0, &loans_type, &loans));
}

/* ---- Describing the memory ---- */

/* Bytes with no type or shape of their own take the spec's. */
static void describe_bytes(const tnr_place *place, const tn_spec *spec,
                           tn_tensor_options *options) {
  options->dtype = spec->dtype ? spec->dtype : TN_FLOAT32;
  if (options->dtype == TN_STRING) {
    tnr_refuse(place, "needs Strings, but got raw bytes");
  }
  options->flags |= TN_TENSOR_FLAT;
}

tn_value tnr_from_packed(tnr_place *place, VALUE string, const tn_spec *spec) {
  if (RSTRING_LEN(string) > 0 && rb_enc_get_index(string) != rb_ascii8bit_encindex()) {
    tnr_refuse(place, "needs numbers, but got text; packed bytes must be binary, as from String#b");
  }
  loan *source = NULL;
  if (place->lend_views || (place->lend_strings && RSTRING_LEN(string) >= SMALLEST_LOAN)) {
    source = loan_new(place->scope);
    /* It shares the bytes, and keeps them as they are if the caller's string is changed. */
    string = source->string = rb_str_new_frozen(string);
  }
  tn_tensor_options options = {
      .buffer = {.data = RSTRING_PTR(string), .bytes = (size_t)RSTRING_LEN(string)},
      .flags = TN_TENSOR_READ_ONLY};
  describe_bytes(place, spec, &options);
  tn_value tensor = create_from(place, spec, &options, source, source != NULL);
  RB_GC_GUARD(string);
  return tensor;
}

static tn_dtype component_dtype(const rb_memory_view_item_component_t *part, size_t count) {
  size_t width = 0;
  while (((size_t)1 << width) < part->size) {
    width++;
  }
  if (strchr("fegdEG", part->format)) {
    tn_dtype real = part->size == 4 ? TN_FLOAT32 : TN_FLOAT64;
    tn_dtype complex = part->size == 4 ? TN_COMPLEX64 : TN_COMPLEX128;
    return count == 1 ? real : count == 2 ? complex : TN_DTYPE_UNKNOWN;
  }
  if (count != 1 || width > 3) {
    return TN_DTYPE_UNKNOWN;
  }
  return (tn_dtype)((strchr("csilqj", part->format) ? TN_INT8 : TN_UINT8) + width);
}

static bool is_swapped(const rb_memory_view_item_component_t *part) {
  bool little =
      !strchr("nNgG", part->format) && (part->little_endian_p || strchr("vVeE", part->format));
  return part->size > 1 && little != (*(const char *)&(uint16_t){1} == 1);
}

static void describe_items(const tnr_place *place, rb_memory_view_t *view,
                           tn_tensor_options *options) {
  options->dtype = TN_UINT8;
  if (!view->format) {
    return;
  }
  rb_memory_view_prepare_item_desc(view);
  const rb_memory_view_item_component_t *parts = view->item_desc.components;
  size_t count = 0;
  bool alike = view->item_desc.length > 0;
  for (size_t i = 0; i < view->item_desc.length; i++) {
    count += parts[i].repeat;
    alike = alike && parts[i].format == parts[0].format;
  }
  alike = alike && count * parts->size == (size_t)view->item_size;
  options->dtype = alike ? component_dtype(parts, count) : TN_DTYPE_UNKNOWN;
  if (options->dtype == TN_DTYPE_UNKNOWN) {
    tnr_refuse(place, "is a MemoryView of \"%s\", which is not one number", view->format);
  }
  options->flags |= is_swapped(parts) ? TN_TENSOR_SWAPPED : 0;
}

static void describe_layout(const tnr_place *place, const rb_memory_view_t *view, int64_t *shape,
                            int64_t *strides, tn_tensor_options *options) {
  if (view->sub_offsets || view->ndim < 0 || view->ndim > TN_MAX_RANK ||
      (view->ndim > 1 && !view->shape)) {
    tnr_refuse(place, "is a MemoryView that is indirect, or has over %d dimensions", TN_MAX_RANK);
  }
  options->rank = (uint32_t)view->ndim;
  options->shape = shape;
  int64_t packed = (int64_t)tn_dtype_bits(options->dtype) / 8;
  for (ssize_t i = view->ndim - 1; i >= 0; i--) {
    shape[i] = view->shape ? view->shape[i] : view->byte_size / packed;
    strides[i] = view->strides ? view->strides[i] : packed;
    if (strides[i] != packed && shape[i] > 1) {
      options->strides = strides;
    }
    packed *= shape[i];
  }
  options->buffer.bytes = (size_t)packed;
}

tn_value tnr_from_view(tnr_place *place, VALUE object, const tn_spec *spec) {
  loan *source = loan_new(place->scope);
  rb_memory_view_t *view = &source->view;
  if (!rb_memory_view_get(object, view, RUBY_MEMORY_VIEW_FORMAT | RUBY_MEMORY_VIEW_STRIDES) &&
      !rb_memory_view_get(object, view, RUBY_MEMORY_VIEW_SIMPLE)) {
    view->obj = 0;
    tnr_refuse(place, "is a %" PRIsVALUE " that refused a MemoryView", rb_obj_class(object));
  }
  int64_t shape[TN_MAX_RANK];
  int64_t strides[TN_MAX_RANK];
  tn_tensor_options options = {.buffer = {.data = view->data},
                               .flags = view->readonly ? TN_TENSOR_READ_ONLY : 0};
  describe_items(place, view, &options);
  describe_layout(place, view, shape, strides, &options);
  if (options.rank == 1 && !options.strides) {
    if (!view->format) {
      describe_bytes(place, spec, &options);
    }
    options.flags |= TN_TENSOR_FLAT;
  }
  bool as_it_is = !options.strides && !(options.flags & TN_TENSOR_SWAPPED);
  return create_from(place, spec, &options, source, place->lend_views && as_it_is);
}
