/* A model's description, memory figures and counts, as the structs of lib/tenure/structs.rb. */
#include "native.h"

#define MAKE(name, ...) \
  make(name, (VALUE[]){__VA_ARGS__}, sizeof(VALUE[]){__VA_ARGS__} / sizeof(VALUE))

static VALUE make(const char *name, const VALUE *members, size_t count) {
  VALUE klass = rb_const_get(tnr_module, rb_intern(name));
  return rb_class_new_instance((int)count, members, klass);
}

static VALUE boolean(bool value) { return value ? Qtrue : Qfalse; }

static VALUE quantization(const tn_spec *spec) {
  if (spec->scale_count == 0) {
    return Qnil;
  }
  VALUE scales = rb_ary_new();
  for (size_t i = 0; i < spec->scale_count; i++) {
    rb_ary_push(scales, DBL2NUM(spec->scales[i]));
  }
  return MAKE("Quantization", scales, tnr_integers(spec->zero_points, spec->scale_count),
              INT2NUM(spec->quantized_dimension));
}

static VALUE dim_names(const tn_spec *spec) {
  VALUE names = rb_ary_new();
  for (int32_t i = 0; i < spec->rank; i++) {
    bool named = spec->dim_names && spec->dim_names[i][0];
    rb_ary_push(names, named ? tnr_text(spec->dim_names[i]) : Qnil);
  }
  return names;
}

static VALUE describe_spec(const tn_spec *spec) {
  static const char *const kinds[] = {"tensor", "sequence", "map", "none"};
  bool ranked = spec->rank >= 0;
  return MAKE("Spec", tnr_text(spec->name), tnr_text(spec->tensor_name), tnr_text(spec->type),
              tnr_symbol(kinds[spec->kind]),
              spec->dtype ? tnr_symbol(tn_dtype_name(spec->dtype)) : Qnil, boolean(spec->optional),
              ranked ? tnr_integers(spec->shape, (size_t)spec->rank) : Qnil,
              ranked ? dim_names(spec) : Qnil, spec->item ? describe_spec(spec->item) : Qnil,
              quantization(spec));
}

static VALUE describe_specs(const tn_spec *const *specs, size_t count) {
  VALUE list = rb_ary_new();
  for (size_t i = 0; i < count; i++) {
    rb_ary_push(list, describe_spec(specs[i]));
  }
  return list;
}

static VALUE signatures(const tn_info *info) {
  VALUE by_key = rb_hash_new();
  for (size_t i = 0; i < info->signature_count; i++) {
    const tn_signature *each = info->signatures[i];
    VALUE key = tnr_text(each->key);
    rb_hash_aset(by_key, key,
                 MAKE("Signature", key, describe_specs(each->inputs, each->input_count),
                      describe_specs(each->outputs, each->output_count),
                      describe_specs(each->weights, each->weight_count)));
  }
  return by_key;
}

static VALUE metadata(const tn_info *info, bool custom) {
  VALUE entries = rb_hash_new();
  for (size_t i = 0; i < info->metadata_count; i++) {
    const tn_metadata *each = info->metadata[i];
    if (each->custom == custom) {
      rb_hash_aset(entries, custom ? tnr_text(each->key) : tnr_symbol(each->key),
                   tnr_string(each->value.data, each->value.length));
    }
  }
  return entries;
}

static VALUE packed_files(const tn_info *info) {
  VALUE sizes = rb_hash_new();
  for (size_t i = 0; i < info->packed_file_count; i++) {
    const tn_packed_file *each = info->packed_files[i];
    rb_hash_aset(sizes, tnr_text(each->name), ULL2NUM(each->bytes));
  }
  return sizes;
}

VALUE tnr_describe(const tn_info *info) {
  VALUE fields = metadata(info, false);
  rb_hash_aset(fields, tnr_symbol("custom"), metadata(info, true));
  return MAKE("Info", tnr_text(info->name), tnr_text(info->path), tnr_symbol(info->engine),
              tnr_text(info->engine_version), signatures(info), fields,
              tnr_texts(info->delegates, info->delegate_count), UINT2NUM(info->threads),
              boolean(info->stateful), boolean(info->isolated), packed_files(info),
              boolean(info->prepared), tnr_text(info->unprepared));
}

static VALUE figure(tn_figure bytes) {
  static const char *const bases[] = {"counted", "estimated", "measured"};
  return MAKE("Figure", ULL2NUM(bytes.now), ULL2NUM(bytes.peak), tnr_symbol(bases[bytes.basis]));
}

VALUE tnr_memory(const tn_memory *memory) {
  return MAKE("Memory", figure(memory->total), figure(memory->weights), figure(memory->scratch),
              figure(memory->tensors), memory->resident.now ? figure(memory->resident) : Qnil,
              memory->limit ? ULL2NUM(memory->limit) : Qnil, figure(memory->shared));
}

VALUE tnr_stats(const tn_stats *stats) {
  return MAKE("Stats", ULL2NUM(stats->runs), ULL2NUM(stats->failures), ULL2NUM(stats->resumes),
              ULL2NUM(stats->sheds), ULL2NUM(stats->reloads),
              DBL2NUM((double)stats->running_ns / 1e9), DBL2NUM((double)stats->waiting_ns / 1e9));
}
