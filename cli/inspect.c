#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "print.h"
#include "session.h"
#include "system.h"

enum { LONGEST_METADATA = 200 };

static void print_padded(const char *text, int width) {
  print_text(text);
  int padding = width - text_width(text);
  printf("%*s  ", padding > 0 ? padding : 0, "");
}

static void print_spec(const tn_spec *spec, int width) {
  fputs("  ", stdout);
  print_padded(spec->name, width);
  fputs(spec->type, stdout);
  if (spec->kind == TN_KIND_TENSOR && spec->rank >= 0) {
    char *shape = shape_text(spec->shape, (uint32_t)spec->rank, spec->dim_names);
    putchar(' ');
    print_text(shape);
    free(shape);
  } else if (spec->kind == TN_KIND_TENSOR) {
    fputs(" of any shape", stdout);
  }
  if (spec->optional && strncmp(spec->type, "optional", strlen("optional")) != 0) {
    fputs(", optional", stdout);
  }
  if (spec->scale_count == 1) {
    printf(", scale %g, zero point %lld", spec->scales[0], (long long)spec->zero_points[0]);
  } else if (spec->scale_count) {
    printf(", %zu scales along dimension %d", spec->scale_count, spec->quantized_dimension);
  }
  if (strcmp(spec->name, spec->tensor_name) != 0) {
    fputs("  (", stdout);
    print_text(spec->tensor_name);
    putchar(')');
  }
  putchar('\n');
}

static void print_specs(const char *title, const tn_spec *const *specs, size_t count) {
  int width = 0;
  for (size_t i = 0; i < count; i++) {
    width = text_width(specs[i]->name) > width ? text_width(specs[i]->name) : width;
  }
  printf("%s%s\n", title, count ? "" : " none");
  for (size_t i = 0; i < count; i++) {
    print_spec(specs[i], width);
  }
}

static void print_metadata(const tn_info *info) {
  int width = 0;
  for (size_t i = 0; i < info->metadata_count; i++) {
    int own = text_width(info->metadata[i]->key);
    width = own > width ? own : width;
  }
  fputs(info->metadata_count ? "\nMetadata:\n" : "", stdout);
  for (size_t i = 0; i < info->metadata_count; i++) {
    tn_string value = info->metadata[i]->value;
    fputs("  ", stdout);
    print_padded(info->metadata[i]->key, width);
    size_t text_length = value.length;
    while (text_length > 0 && !value.data[text_length - 1]) {
      text_length--;
    }
    if (text_length > LONGEST_METADATA || strlen(value.data) < text_length) {
      printf("(%zu bytes)", value.length);
    } else {
      print_text(value.data);
    }
    putchar('\n');
  }
}

static void print_packed_files(const tn_info *info) {
  int width = 0;
  for (size_t i = 0; i < info->packed_file_count; i++) {
    int own = text_width(info->packed_files[i]->name);
    width = own > width ? own : width;
  }
  fputs(info->packed_file_count ? "\nPacked files:\n" : "", stdout);
  for (size_t i = 0; i < info->packed_file_count; i++) {
    fputs("  ", stdout);
    print_padded(info->packed_files[i]->name, width);
    printf("%llu bytes\n", (unsigned long long)info->packed_files[i]->bytes);
  }
}

static void print_info(const tn_info *info) {
  fputs("Model:      ", stdout);
  print_text(info->name);
  printf("\nEngine:     %s %s%s\nThreads:    %u\nDelegates:  ", info->engine, info->engine_version,
         info->isolated ? ", isolated" : "", info->threads);
  print_names(info->delegates, info->delegate_count, false);
  printf("\nStateful:   %s\nPrepared:   %s", info->stateful ? "yes" : "no",
         info->prepared ? "yes" : "no. ");
  print_text(info->prepared ? "" : info->unprepared);
  putchar('\n');
  for (size_t i = 0; i < info->signature_count; i++) {
    const tn_signature *signature = info->signatures[i];
    putchar('\n');
    if (*signature->key) {
      fputs("Signature:  ", stdout);
      print_text(signature->key);
      puts(signature == info->default_signature ? " (default)" : "");
    }
    print_specs("Inputs:", signature->inputs, signature->input_count);
    if (signature->weight_count) {
      print_specs("Weights that a run may replace:", signature->weights, signature->weight_count);
    }
    print_specs("Outputs:", signature->outputs, signature->output_count);
  }
  print_metadata(info);
  print_packed_files(info);
}

/* As it is, unless a terminal would obey it. */
static bool print_packed_file(const options *given, tn_error *error) {
  session loaded = {0};
  void *data = NULL;
  size_t bytes = 0;
  bool ok = session_load(&loaded, given, error) &&
            tn_model_read_packed(loaded.model, given->packed, &data, &bytes, error) == TN_OK;
  if (ok && output_is_terminal()) {
    print_lines(data, bytes);
  } else if (ok) {
    fwrite(data, 1, bytes, stdout);
  }
  tn_free(data);
  session_close(&loaded);
  return ok;
}

bool command_inspect(const options *given, tn_error *error) {
  if (given->packed) {
    return print_packed_file(given, error);
  }
  session loaded = {0};
  char *json = NULL;
  bool ok = session_load(&loaded, given, error) &&
            (!given->json || tn_info_json(loaded.info, &json, error) == TN_OK);
  if (json) {
    puts(json);
  } else if (ok) {
    print_info(loaded.info);
  }
  tn_free(json);
  session_close(&loaded);
  return ok;
}
