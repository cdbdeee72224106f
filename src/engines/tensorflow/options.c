#include "engines/tensorflow/options.h"

#include <string.h>

enum { CONFIG_DEVICE_COUNT = 1, CONFIG_INTRA_THREADS = 2, CONFIG_INTER_THREADS = 5 };
enum { CONFIG_SOFT_PLACEMENT = 7, CONFIG_OWN_THREADS = 9, CONFIG_GRAPH_OPTIONS = 10 };
enum { CONFIG_EXPERIMENTAL = 16, EXPERIMENTAL_STATIC_GRAPH = 12, EXPERIMENTAL_NO_PARTITIONS = 14 };
enum { GRAPH_OPTIONS_REWRITER = 10, REWRITER_DISABLED = 19 };
enum { RUN_TIMEOUT = 2, RUN_THREAD_POOL = 3 };

/* Adds the names in `text`, which `separators` part. Even with none, `items` is then set. */
static void add_names(tn_arena *arena, tn_tf_names *names, const char *text,
                      const char *separators) {
  size_t most = names->count + 1;
  for (const char *at = text; (at = strpbrk(at, separators)); at++) {
    most++;
  }
  const char **items = tn__arena_alloc(arena, most, sizeof *items);
  if (!items) {
    return;
  }
  for (size_t i = 0; i < names->count; i++) {
    items[i] = names->items[i];
  }
  names->items = items;
  while (*(text += strspn(text, separators))) {
    size_t length = strcspn(text, separators);
    items[names->count++] = tn__arena_text(arena, text, length);
    text += length;
  }
}

static tn_status read_option(const tn_setting *setting, const char *key, tn_arena *arena,
                             tn_tf_options *options, tn_error *error) {
  const struct {
    const char *key;
    tn_tf_names *names;
    const char *separators;
  } lists[] = {{"tags", &options->tags, ", "},     {"feed", &options->feeds, ", "},
               {"fetch", &options->fetches, ", "}, {"target", &options->targets, ", "},
               {"init", &options->inits, ", "},    {"op_library", &options->op_libraries, ""}};
  for (size_t i = 0; i < TN_COUNT(lists); i++) {
    if (strcmp(key, lists[i].key) == 0) {
      add_names(arena, lists[i].names, setting->value, lists[i].separators);
      return TN_OK;
    }
  }
  if (strcmp(key, "optimize") == 0) {
    return tn__setting_bool(setting, &options->optimize, error);
  }
  if (strcmp(key, "inter_threads") == 0) {
    int64_t threads = 0;
    TN_TRY(tn__setting_int(setting, 0, 1024, &threads, error));
    options->inter_threads = (uint32_t)threads;
    return TN_OK;
  }
  return tn__setting_unknown(
      setting, "tags, feed, fetch, target, init, inter_threads, optimize, op_library", error);
}

tn_status tn__tf_read_options(const tn_load_options *load, tn_arena *arena, tn_tf_options *options,
                              tn_error *error) {
  *options = (tn_tf_options){.optimize = true};
  for (size_t i = 0; i < load->setting_count; i++) {
    const char *key = tn__setting_for("tensorflow", &load->settings[i]);
    if (key) {
      TN_TRY(read_option(&load->settings[i], key, arena, options, error));
    }
  }
  for (size_t i = 0; i < load->delegate_count; i++) {
    if (strcmp(load->delegates[i].name, "cpu") != 0) {
      TN_TRY(tn__delegate_skipped(&load->delegates[i], "TensorFlow has no delegates", error));
    }
  }
  return arena->failed ? tn__no_memory(error) : TN_OK;
}

tn_status tn__tf_read_run_options(const tn_call *call, tn_arena *arena, tn_tf_names *targets,
                                  tn_error *error) {
  tn_tf_names chosen = {0};
  for (size_t i = 0; i < call->setting_count; i++) {
    const char *key = tn__setting_for("tensorflow", &call->settings[i]);
    if (key && strcmp(key, "target") != 0) {
      return tn__setting_unknown(&call->settings[i], "target", error);
    }
    if (key) {
      add_names(arena, &chosen, call->settings[i].value, ", ");
    }
  }
  if (chosen.items) {
    *targets = chosen;
  }
  return arena->failed ? tn__no_memory(error) : TN_OK;
}

/* ---- Writing protobuf, of which the longest message here is under 50 bytes --------------------
 */

static void put_varint(tn_tf_message *message, uint64_t value) {
  for (; value >= 0x80; value >>= 7) {
    message->data[message->length++] = (uint8_t)(value | 0x80);
  }
  message->data[message->length++] = (uint8_t)value;
}

static void put_integer(tn_tf_message *message, uint32_t field, uint64_t value) {
  put_varint(message, field << 3 | TN_WIRE_VARINT);
  put_varint(message, value);
}

static void put_bytes(tn_tf_message *message, uint32_t field, const void *data, size_t length) {
  put_varint(message, field << 3 | TN_WIRE_BYTES);
  put_varint(message, length);
  memcpy(message->data + message->length, data, length);
  message->length += length;
}

tn_tf_message tn__tf_session_config(const tn_tf_options *options, uint32_t threads) {
  tn_tf_message config = {0};
  /* A build with GPU support would take most of the card's memory, and never give it back. */
  tn_tf_message no_gpus = {0};
  put_bytes(&no_gpus, 1, "GPU", 3);
  put_integer(&no_gpus, 2, 0);
  put_bytes(&config, CONFIG_DEVICE_COUNT, no_gpus.data, no_gpus.length);
  put_integer(&config, CONFIG_SOFT_PLACEMENT, true);

  put_integer(&config, CONFIG_OWN_THREADS, true);
  put_integer(&config, CONFIG_INTRA_THREADS, threads);
  put_integer(&config, CONFIG_INTER_THREADS, tn__tf_inter_threads(options, threads));

  /* Each of these spares a copy of the graph, and so of a frozen one's weights. */
  tn_tf_message lean = {0};
  put_integer(&lean, EXPERIMENTAL_STATIC_GRAPH, true);
  put_integer(&lean, EXPERIMENTAL_NO_PARTITIONS, true);
  put_bytes(&config, CONFIG_EXPERIMENTAL, lean.data, lean.length);

  if (!options->optimize) {
    tn_tf_message rewriter = {0};
    tn_tf_message graph = {0};
    put_integer(&rewriter, REWRITER_DISABLED, true);
    put_bytes(&graph, GRAPH_OPTIONS_REWRITER, rewriter.data, rewriter.length);
    put_bytes(&config, CONFIG_GRAPH_OPTIONS, graph.data, graph.length);
  }
  return config;
}

tn_tf_message tn__tf_run_config(const tn_tf_options *options, uint64_t timeout_ms) {
  tn_tf_message config = {0};
  /* It is the caller's thread that watches the clock, so it cannot also do the work. */
  if (timeout_ms) {
    put_integer(&config, RUN_TIMEOUT, timeout_ms);
  } else if (options->inter_threads == 0) {
    put_integer(&config, RUN_THREAD_POOL, UINT64_MAX); /* -1, the caller's thread */
  }
  return config;
}
