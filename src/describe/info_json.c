/* A model's info as JSON, laid out as docs/command.md says. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/writer.h"

static void put(tn_writer *out, const char *text) { tn__write_text(out, text); }

static void put_comma(tn_writer *out, size_t position) { put(out, position ? "," : ""); }

/* Bytes that are not UTF-8 become U+FFFD. */
static void put_string(tn_writer *out, const char *text, size_t left) {
  put(out, "\"");
  for (size_t length = 0; left > 0; text += length, left -= length) {
    length = tn__utf8_length(text, left);
    if (length == 0 || (uint8_t)*text < ' ' || *text == '"' || *text == '\\') {
      char escape[8];
      snprintf(escape, sizeof escape, "\\u%04x", length ? (uint8_t)*text : 0xFFFD);
      put(out, escape);
      length = 1;
    } else {
      tn__write(out, text, length);
    }
  }
  put(out, "\"");
}

static void put_text(tn_writer *out, const char *before, const char *text) {
  put(out, before);
  if (text) {
    put_string(out, text, strlen(text));
  } else {
    put(out, "null");
  }
}

static void put_texts(tn_writer *out, const char *before, const char *const *texts, size_t count) {
  put(out, before);
  put(out, "[");
  for (size_t i = 0; i < count; i++) {
    put_text(out, i ? "," : "", texts[i]);
  }
  put(out, "]");
}

static void put_integer(tn_writer *out, const char *before, int64_t value) {
  char text[32];
  snprintf(text, sizeof text, "%" PRId64, value);
  put(out, before);
  put(out, text);
}

static void put_integers(tn_writer *out, const char *before, const int64_t *values, size_t count) {
  put(out, before);
  put(out, "[");
  for (size_t i = 0; i < count; i++) {
    put_integer(out, i ? "," : "", values[i]);
  }
  put(out, "]");
}

static void put_real(tn_writer *out, double value) {
  char text[48];
  snprintf(text, sizeof text, isfinite(value) ? "%.17g" : "null", value);
  /* The host's locale may spell the decimal point otherwise, and in several bytes. */
  size_t whole = isfinite(value) ? strspn(text, "+-0123456789e") : strlen(text);
  tn__write(out, text, whole);
  if (text[whole]) {
    put(out, ".");
    put(out, text + whole + strcspn(text + whole, "0123456789"));
  }
}

static void put_bool(tn_writer *out, const char *before, bool value) {
  put(out, before);
  put(out, value ? "true" : "false");
}

static void put_quantization(tn_writer *out, const tn_spec *spec) {
  if (spec->scale_count == 0) {
    put(out, "null");
    return;
  }
  put(out, "{\"scales\":[");
  for (size_t i = 0; i < spec->scale_count; i++) {
    put_comma(out, i);
    put_real(out, spec->scales[i]);
  }
  put_integers(out, "],\"zero_points\":", spec->zero_points, spec->scale_count);
  put_integer(out, ",\"dimension\":", spec->quantized_dimension);
  put(out, "}");
}

static void put_spec(tn_writer *out, const tn_spec *spec) {
  static const char *const kinds[] = {"tensor", "sequence", "map", "none"};
  if (!spec) {
    put(out, "null");
    return;
  }
  put_text(out, "{\"name\":", spec->name);
  put_text(out, ",\"tensor_name\":", spec->tensor_name);
  put_text(out, ",\"type\":", spec->type);
  put_text(out, ",\"kind\":", kinds[spec->kind % TN_COUNT(kinds)]);
  put_text(out, ",\"dtype\":", spec->dtype ? tn_dtype_name(spec->dtype) : NULL);
  put_bool(out, ",\"optional\":", spec->optional);
  if (spec->rank < 0) {
    put(out, ",\"shape\":null,\"dim_names\":null");
  } else {
    put_integers(out, ",\"shape\":", spec->shape, (size_t)spec->rank);
    put_texts(out, ",\"dim_names\":", spec->dim_names, (size_t)spec->rank);
  }
  put(out, ",\"quantization\":");
  put_quantization(out, spec);
  put(out, ",\"item\":");
  put_spec(out, spec->item);
  put(out, "}");
}

static void put_specs(tn_writer *out, const char *before, const tn_spec *const *specs,
                      size_t count) {
  put(out, before);
  put(out, "[");
  for (size_t i = 0; i < count; i++) {
    put_comma(out, i);
    put_spec(out, specs[i]);
  }
  put(out, "]");
}

static void put_sides(tn_writer *out, const tn_signature *signature) {
  if (signature) {
    put_specs(out, ",\"inputs\":", signature->inputs, signature->input_count);
    put_specs(out, ",\"outputs\":", signature->outputs, signature->output_count);
    if (signature->weight_count) {
      put_specs(out, ",\"weights\":", signature->weights, signature->weight_count);
    }
  } else {
    put(out, ",\"inputs\":null,\"outputs\":null");
  }
}

/* Text as a string, and anything else as {"hex": ...}, so that no byte is lost. */
static void put_metadata_value(tn_writer *out, tn_string value) {
  size_t at = 0;
  for (size_t length = 1; at < value.length && length > 0; at += length) {
    length = tn__utf8_length(value.data + at, value.length - at);
  }
  if (at == value.length) {
    put_string(out, value.data, value.length);
    return;
  }
  put(out, "{\"hex\":\"");
  for (size_t i = 0; i < value.length; i++) {
    tn__write(out, &"0123456789abcdef"[(uint8_t)value.data[i] >> 4], 1);
    tn__write(out, &"0123456789abcdef"[value.data[i] & 15], 1);
  }
  put(out, "\"}");
}

/* Returns how many there were. */
static size_t put_metadata(tn_writer *out, const tn_info *info, bool custom) {
  size_t written = 0;
  for (size_t i = 0; i < info->metadata_count; i++) {
    if (info->metadata[i]->custom == custom) {
      put_text(out, written++ ? "," : "", info->metadata[i]->key);
      put(out, ":");
      put_metadata_value(out, info->metadata[i]->value);
    }
  }
  return written;
}

tn_status tn_info_json(const tn_info *info, char **json, tn_error *error) {
  if (!json) {
    return tn__missing(error, "json");
  }
  *json = NULL;
  if (!info) {
    return tn__missing(error, "info");
  }
  tn_writer writer = {0};
  tn_writer *out = &writer;
  put_text(out, "{\"name\":", info->name);
  put_text(out, ",\"path\":", info->path);
  put_text(out, ",\"folder\":", info->folder);
  put_texts(out, ",\"files\":", info->files, info->file_count);
  put_text(out, ",\"engine\":", info->engine);
  put_text(out, ",\"engine_version\":", info->engine_version);
  put_texts(out, ",\"delegates\":", info->delegates, info->delegate_count);
  put_integer(out, ",\"threads\":", info->threads);
  put_bool(out, ",\"stateful\":", info->stateful);
  put_bool(out, ",\"isolated\":", info->isolated);
  put_bool(out, ",\"prepared\":", info->prepared);
  put_text(out, ",\"unprepared\":", info->unprepared);
  put_text(out, ",\"default_signature\":",
           info->default_signature ? info->default_signature->key : NULL);
  put_sides(out, info->default_signature);
  put(out, ",\"signatures\":[");
  for (size_t i = 0; i < info->signature_count; i++) {
    put_text(out, i ? ",{\"key\":" : "{\"key\":", info->signatures[i]->key);
    put_sides(out, info->signatures[i]);
    put(out, "}");
  }
  put(out, "],\"packed_files\":[");
  for (size_t i = 0; i < info->packed_file_count; i++) {
    put_text(out, i ? ",{\"name\":" : "{\"name\":", info->packed_files[i]->name);
    put_integer(out, ",\"bytes\":", (int64_t)info->packed_files[i]->bytes);
    put(out, "}");
  }
  put(out, "],\"metadata\":{");
  put_comma(out, put_metadata(out, info, false));
  put(out, "\"custom\":{");
  put_metadata(out, info, true);
  put(out, "}}}");
  void *text = NULL;
  TN_TRY(tn__writer_finish(out, &text, error));
  *json = text;
  return TN_OK;
}
