/* Tenure::Tensor: one reference to a tensor. */
#include "native.h"

typedef struct tensor {
  tn_value value;
  size_t told;
} tensor;

static VALUE tensor_class;

static void let_go(tensor *held) {
  tn_value value = held->value;
  held->value.id = 0;
  tn_value_release(value);
  tnr_tell_collector(&held->told, 0);
}

static void tensor_free(void *held) {
  let_go(held);
  ruby_xfree(held);
}

static size_t tensor_size(const void *held) { return sizeof(tensor) + ((tensor *)held)->told; }

static const rb_data_type_t tensor_type = {
    .wrap_struct_name = "Tenure::Tensor",
    .function = {.dfree = tensor_free, .dsize = tensor_size},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED,
};

static VALUE allocate(VALUE klass) {
  return rb_data_typed_object_zalloc(klass, sizeof(tensor), &tensor_type);
}

static tensor *get(VALUE self) { return rb_check_typeddata(self, &tensor_type); }

static VALUE keep(VALUE self, tn_value value) {
  tn_value_info info = tnr_value_info(value);
  size_t bytes = info.owner == TN_OWNER_ADOPTED ? 0 : info.bytes;
  for (size_t i = 0; info.dtype == TN_STRING && i < info.count; i++) {
    bytes += ((const tn_string *)info.data)[i].length;
  }
  tensor *held = get(self);
  let_go(held);
  tn_value_retain(value);
  held->value = value;
  tnr_tell_collector(&held->told, bytes);
  return self;
}

bool tnr_is_tensor(VALUE object) { return rb_typeddata_is_kind_of(object, &tensor_type); }

VALUE tnr_tensor_wrap(tn_value value) { return keep(allocate(tensor_class), value); }

tn_value tnr_tensor_value(VALUE self) { return get(self)->value; }

static tn_value live(VALUE self) {
  tn_value value = tnr_tensor_value(self);
  if (!value.id) {
    tnr_raise(TN_DISPOSED, "Tensor was disposed!");
  }
  return value;
}

tn_value tnr_tensor_hold(tnr_scope *scope, VALUE self) {
  tn_value *slot = tnr_scope_value(scope);
  tn_value value = live(self);
  tn_value_retain(value);
  return *slot = value;
}

VALUE tnr_tensor_dispose(VALUE self) {
  let_go(get(self));
  tnr_return_loans();
  return Qnil;
}

static tn_spec spec_from(const tnr_place *place, VALUE dtype, VALUE sizes, int64_t *shape) {
  tn_spec spec = {.dtype = NIL_P(dtype) ? TN_DTYPE_UNKNOWN : tnr_dtype(dtype), .rank = -1};
  if (!NIL_P(sizes)) {
    Check_Type(sizes, T_ARRAY);
    if (RARRAY_LEN(sizes) > TN_MAX_RANK) {
      tnr_refuse(place, "has more than %d dimensions", TN_MAX_RANK);
    }
    spec.rank = (int32_t)RARRAY_LEN(sizes);
    spec.shape = shape;
    for (int32_t i = 0; i < spec.rank; i++) {
      shape[i] = NUM2LL(rb_ary_entry(sizes, i));
    }
  }
  return spec;
}

/* The data in the spec's dtype and shape, which no run is there to check. */
static tn_value conform(tnr_place *place, VALUE data, const tn_spec *spec) {
  tn_value value = tnr_from_ruby(place, data, spec);
  tn_value_info info = tnr_value_info(value);
  bool fits = spec->rank < 0 || (uint32_t)spec->rank == info.rank;
  for (int32_t i = 0; fits && i < spec->rank; i++) {
    fits = spec->shape[i] == -1 || spec->shape[i] == info.shape[i];
  }
  if (!fits) {
    tnr_refuse(place, "needs the shape %" PRIsVALUE ", but its data has %" PRIsVALUE,
               tnr_integers(spec->shape, (size_t)spec->rank), tnr_integers(info.shape, info.rank));
  }
  return spec->dtype && spec->dtype != info.dtype ? tnr_convert(place, value, spec->dtype) : value;
}

static VALUE fill_scoped(tnr_scope *scope, const VALUE *arguments) {
  VALUE data = arguments[1];
  tnr_place place = {.scope = scope, .lend_views = RTEST(arguments[4])};
  int64_t shape[TN_MAX_RANK];
  tn_spec spec = spec_from(&place, arguments[2], arguments[3], shape);
  tn_value value = conform(&place, data, &spec);
  tn_value_info info = tnr_value_info(value);
  bool shared = info.owner == TN_OWNER_ADOPTED ||
                (tnr_is_tensor(data) && tnr_tensor_value(data).id == value.id);
  if (shared && !place.lend_views) {
    value = tnr_create(&place, NULL,
                       &(tn_tensor_options){.dtype = info.dtype,
                                            .rank = info.rank,
                                            .shape = info.shape,
                                            .buffer = {info.data, info.bytes}});
  }
  return keep(arguments[0], value);
}

static VALUE fill(VALUE self, VALUE data, VALUE dtype, VALUE shape, VALUE lend) {
  return tnr_scoped(fill_scoped, (VALUE[]){self, data, dtype, shape, lend});
}

static VALUE zeros_scoped(tnr_scope *scope, const VALUE *arguments) {
  tnr_place place = {.scope = scope};
  int64_t shape[TN_MAX_RANK];
  Check_Type(arguments[2], T_ARRAY);
  tn_spec spec = spec_from(&place, arguments[1], arguments[2], shape);
  tn_tensor_options options = {.dtype = spec.dtype,
                               .rank = (uint32_t)spec.rank,
                               .shape = shape,
                               .flags = RTEST(arguments[3]) ? TN_TENSOR_SHARED : 0};
  return keep(arguments[0], tnr_create(&place, NULL, &options));
}

static VALUE fill_zeros(VALUE self, VALUE dtype, VALUE shape, VALUE shared) {
  return tnr_scoped(zeros_scoped, (VALUE[]){self, dtype, shape, shared});
}

static tn_value_info raw(tn_value value) {
  tn_value_info info = tnr_value_info(value);
  if (info.dtype == TN_STRING) {
    tnr_raise(TN_UNSUPPORTED, "A tensor of strings has no raw bytes; use to_a, or make a new one");
  }
  return info;
}

static VALUE write_scoped(tnr_scope *scope, const VALUE *arguments) {
  rb_check_frozen(arguments[0]);
  tn_value_info target = raw(tnr_tensor_hold(scope, arguments[0]));
  tnr_place place = {.scope = scope, .lend_strings = true};
  if (target.flags & TN_TENSOR_READ_ONLY) {
    tnr_refuse(&place, "borrows memory that is read-only; write to its dup");
  }
  tn_spec spec = {.dtype = target.dtype, .rank = (int32_t)target.rank, .shape = target.shape};
  tn_value_info source = tnr_value_info(conform(&place, arguments[1], &spec));
  if (target.bytes > 0) {
    memmove(target.data, source.data, target.bytes);
  }
  return arguments[0];
}

static VALUE write_data(VALUE self, VALUE data) {
  return tnr_scoped(write_scoped, (VALUE[]){self, data});
}

static VALUE to_ruby_scoped(tnr_scope *scope, const VALUE *self) {
  return tnr_to_ruby(scope, tnr_tensor_hold(scope, *self), false);
}

static VALUE to_ruby(VALUE self) { return tnr_scoped(to_ruby_scoped, &self); }

static VALUE to_binary(VALUE self) {
  tn_value_info info = raw(live(self));
  VALUE bytes = rb_str_new(info.data, (long)info.bytes);
  RB_GC_GUARD(self);
  return bytes;
}

static VALUE shape(VALUE self) {
  tn_value_info info = tnr_value_info(live(self));
  VALUE sizes = tnr_integers(info.shape, info.rank);
  RB_GC_GUARD(self);
  return sizes;
}

static VALUE dtype(VALUE self) {
  return tnr_symbol(tn_dtype_name(tnr_value_info(live(self)).dtype));
}

static VALUE owner(VALUE self) {
  static const char *const names[] = {"tenure", "borrowed", "adopted", "engine"};
  return tnr_symbol(names[tnr_value_info(live(self)).owner]);
}

static VALUE size(VALUE self) { return SIZET2NUM(tnr_value_info(live(self)).count); }

static VALUE bytesize(VALUE self) { return SIZET2NUM(tnr_value_info(live(self)).bytes); }

static VALUE address(VALUE self) { return ULL2NUM((uintptr_t)raw(live(self)).data); }

static VALUE is_disposed(VALUE self) { return get(self)->value.id ? Qfalse : Qtrue; }

void tnr_init_tensor(void) {
  tensor_class = rb_define_class_under(tnr_module, "Tensor", rb_cObject);
  rb_gc_register_mark_object(tensor_class);
  rb_define_alloc_func(tensor_class, allocate);
  rb_define_private_method(tensor_class, "fill", fill, 4);
  rb_define_private_method(tensor_class, "fill_zeros", fill_zeros, 3);
  rb_define_method(tensor_class, "write", write_data, 1);
  rb_define_method(tensor_class, "to_ruby", to_ruby, 0);
  rb_define_method(tensor_class, "to_binary", to_binary, 0);
  rb_define_method(tensor_class, "shape", shape, 0);
  rb_define_method(tensor_class, "dtype", dtype, 0);
  rb_define_method(tensor_class, "owner", owner, 0);
  rb_define_method(tensor_class, "size", size, 0);
  rb_define_method(tensor_class, "bytesize", bytesize, 0);
  rb_define_method(tensor_class, "address", address, 0);
  rb_define_method(tensor_class, "dispose", tnr_tensor_dispose, 0);
  rb_define_method(tensor_class, "disposed?", is_disposed, 0);
  tnr_export_views(tensor_class);
}
