#include "options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

enum {
  RUNNING = COMMAND_RUN | COMMAND_MEMORY | COMMAND_BENCH,
  LOADING = RUNNING | COMMAND_INSPECT | COMMAND_PREPARE,
  EVERY = LOADING | COMMAND_ENGINES | COMMAND_CACHE
};

static const struct {
  command_id id;
  const char *name, *arguments, *help;
} commands[] = {
    {COMMAND_INSPECT, "inspect", "MODEL", "Show a model's engine, inputs, outputs and metadata."},
    {COMMAND_RUN, "run", "MODEL [NAME=VALUE ...]", "Run a model once, and print its outputs."},
    {COMMAND_MEMORY, "memory", "MODEL [NAME=VALUE ...]",
     "Chart resident memory from load to dispose."},
    {COMMAND_BENCH, "bench", "MODEL [NAME=VALUE ...]", "Measure load time, latency and memory."},
    {COMMAND_PREPARE, "prepare", "MODEL",
     "Put a model in the cache, so that loads map its weights."},
    {COMMAND_CACHE, "cache", "[clear]", "List the prepared models, or remove them all."},
    {COMMAND_ENGINES, "engines", "[install NAME]",
     "List the engines, or install one: onnx, tflite, litert or tensorflow."}};

typedef enum {
  RANDOM,
  SHAPE,
  SIGNATURE,
  OUTPUT,
  SAVE,
  CYCLES,
  RUNS,
  TIMEOUT,
  RUN_SET,
  PACKED,
  ORDER,
  ENGINE,
  ENGINE_LIBRARY,
  THREADS,
  DELEGATE,
  REQUIRE_DELEGATE,
  DELEGATE_SET,
  SET,
  ISOLATE,
  CACHE,
  NO_CACHE,
  FOLDER,
  FROM,
  JSON,
  VERBOSE,
  HELP,
  VERSION
} flag_id;

static const struct {
  unsigned commands;
  const char *name, *value, *help;
} flags[] = {
    [RANDOM] = {RUNNING, "--random", NULL, "fill the inputs not given with seeded random values"},
    [SHAPE] = {RUNNING, "--shape", "NAME=1x3x8x8", "an input's shape, or a named dimension's size"},
    [SIGNATURE] = {RUNNING, "--signature", "KEY", "which of several signatures to run"},
    [OUTPUT] = {RUNNING, "--output", "NAME ...", "only these outputs, in this order"},
    [SAVE] = {COMMAND_RUN, "--save", "DIR", "write each output to DIR as a .npy file"},
    [CYCLES] = {COMMAND_MEMORY, "--cycles", "N", "load, run and dispose N times, to show drift"},
    [RUNS] = {COMMAND_BENCH, "--runs", "N", "time N runs (default: as many as fit in 2 s)"},
    [TIMEOUT] = {RUNNING, "--timeout", "MS", "stop a run after this long, if the engine can"},
    [RUN_SET] = {RUNNING, "--run-set", "KEY=VALUE", "an engine's setting for each run"},
    [PACKED] = {COMMAND_INSPECT, "--packed", "NAME",
                "print a file packed in a .tflite, such as its labels"},
    [ORDER] = {LOADING, "--order", "name|graph", "the author's order (default), or the engine's"},
    [ENGINE] = {LOADING, "--engine", "NAME", "onnx, tflite, litert or tensorflow"},
    [ENGINE_LIBRARY] = {LOADING, "--engine-library", "PATH", "the engine's library, or its folder"},
    [THREADS] = {LOADING, "--threads", "N", "engine threads (default: every usable core)"},
    [DELEGATE] = {LOADING, "--delegate", "NAME", "xnnpack, gpu, cuda, a plug-in's path, or cpu"},
    [REQUIRE_DELEGATE] = {LOADING, "--require-delegate", "NAME",
                          "the same, but fail instead of skipping it"},
    [DELEGATE_SET] = {LOADING, "--delegate-set", "KEY=VALUE", "a setting of the last delegate"},
    [SET] = {LOADING, "--set", "KEY=VALUE", "an engine's setting; KEY starts with its name"},
    [ISOLATE] = {LOADING, "--isolate", NULL, "run the engine in a worker process"},
    [CACHE] = {LOADING | COMMAND_CACHE, "--cache", "DIR", "the folder of prepared models"},
    [NO_CACHE] = {RUNNING | COMMAND_INSPECT, "--no-cache", NULL, "load plainly, and write nothing"},
    [FOLDER] = {COMMAND_ENGINES, "--dir", "DIR", "install into DIR instead of the user's cache"},
    [FROM] = {COMMAND_ENGINES, "--from", "FILE", "install from a wheel or an npm tarball"},
    [JSON] = {EVERY, "--json", NULL, "print the result as JSON"},
    [VERBOSE] = {EVERY, "--verbose", NULL, "say more, on standard error"},
    [HELP] = {EVERY, "--help", NULL, "show this"},
    [VERSION] = {EVERY, "--version", NULL, "show tenure's version"}};

/* ---- Help ------------------------------------------------------------------------------------ */

static const char overview_end[] =
    "\nTo begin:\n"
    "  tenure engines install onnx\n"
    "  tenure inspect model.onnx\n"
    "  tenure run model.onnx x=1,2,3\n"
    "\n`tenure COMMAND --help` lists a command's options; `tenure --version` shows the version.\n"
    "Exit status: 0 done, 1 failed, 2 wrong usage.\n";

static const char inputs_help[] =
    "\nInputs:\n"
    "  NAME=FILE.npy                 an array saved by NumPy, in any order or numeric type\n"
    "  NAME=1,2,3                    a flat list, shaped to fit the input\n"
    "  NAME=\"[[1, 2], [3, 4e-1]]\"    a list with its shape in brackets\n"
    "  NAME=\"['some', 'strings']\"\n";

const char *command_name(command_id command) {
  for (size_t i = 0; i < COUNT(commands); i++) {
    if (commands[i].id == command) {
      return commands[i].name;
    }
  }
  return "";
}

void options_help(FILE *to, command_id command) {
  if (!command) {
    fputs(
        "Run TFLite, ONNX and TensorFlow models, and give the memory back.\n\n"
        "Usage: tenure COMMAND [OPTION ...]\n\nCommands:\n",
        to);
  }
  for (size_t i = 0; i < COUNT(commands); i++) {
    if (!command) {
      fprintf(to, "  %-9s%s\n", commands[i].name, commands[i].help);
    } else if (commands[i].id == command) {
      fprintf(to, "%s\n\nUsage: tenure %s %s [OPTION ...]\n%s\nOptions:\n", commands[i].help,
              commands[i].name, commands[i].arguments, command & RUNNING ? inputs_help : "");
    }
  }
  for (size_t i = 0; i < COUNT(flags); i++) {
    if (flags[i].commands & command) {
      fprintf(to, "  %s %-*s%s\n", flags[i].name, 29 - (int)strlen(flags[i].name),
              flags[i].value ? flags[i].value : "", flags[i].help);
    }
  }
  if (!command) {
    fputs(overview_end, to);
  }
}

/* ---- Values ---------------------------------------------------------------------------------- */

static bool take_count(const char **text, uint64_t most, uint64_t *count) {
  if (!isdigit((unsigned char)**text)) {
    return false;
  }
  char *end = NULL;
  errno = 0;
  *count = strtoull(*text, &end, 10);
  *text = end;
  return !errno && *count <= most;
}

bool shape_parse(const char *text, int64_t shape[TN_MAX_RANK], uint32_t *rank) {
  *rank = 0;
  text += strspn(text, "[( ");
  while (text[strspn(text, ")] ")]) {
    uint64_t size = 0;
    if (*rank == TN_MAX_RANK || !take_count(&text, INT64_MAX, &size)) {
      return false;
    }
    shape[(*rank)++] = (int64_t)size;
    text += strspn(text, " ");
    text += *text && strchr("xX,", *text);
    text += strspn(text, " ");
  }
  return true;
}

static bool set_count(flag_id flag, const char *value, uint64_t most, uint64_t *count,
                      tn_error *error) {
  const char *rest = value;
  return (take_count(&rest, most, count) && !*rest && *count > 0) ||
         fail(error, "%s needs a whole number from 1 to %" PRIu64 ", not \"%s\".", flags[flag].name,
              most, value);
}

static bool add_pair(flag_id flag, char *value, pairs *list, tn_error *error) {
  /* An input's name may hold an equals sign, and so may a setting's value. */
  char *equals = flag == SHAPE ? strrchr(value, '=') : strchr(value, '=');
  int64_t shape[TN_MAX_RANK];
  uint32_t rank = 0;
  if (!equals || (flag == SHAPE && !shape_parse(equals + 1, shape, &rank))) {
    return rank == TN_MAX_RANK ? fail(error, "--shape takes %d dimensions at most.", TN_MAX_RANK)
                               : fail(error, "%s needs %s, not \"%s\".", flags[flag].name,
                                      flags[flag].value, value);
  }
  *equals = '\0';
  list->items[list->count++] = (tn_setting){value, equals + 1};
  return true;
}

static bool set_engine(const char *name, const char **engine, tn_error *error) {
  char known[256] = "";
  for (size_t i = 0; tn_engine_name(i); i++) {
    if (!strcmp(name, tn_engine_name(i))) {
      *engine = name;
      return true;
    }
    size_t used = strlen(known);
    snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "", tn_engine_name(i));
  }
  return fail(error, "There is no engine \"%s\". The engines are: %s.", name, known);
}

static bool set_path(flag_id flag, const char *value, const char **path, tn_error *error) {
  *path = value;
  return *value || fail(error, "%s needs a path.", flags[flag].name);
}

static void set_switch(flag_id flag, options *given) {
  given->random |= flag == RANDOM;
  given->json |= flag == JSON;
  given->verbose |= flag == VERBOSE;
  given->help |= flag == HELP;
  given->version |= flag == VERSION;
  given->load.flags |= flag == ISOLATE ? TN_LOAD_ISOLATE : 0;
  given->load.cache = flag == NO_CACHE ? TN_CACHE_OFF : given->load.cache;
}

static bool set_value(flag_id flag, char *value, options *given, tn_error *error) {
  tn_load_options *load = &given->load;
  uint64_t threads = 0;
  switch (flag) {
    case SHAPE:
      return add_pair(flag, value, &given->shapes, error);
    case SET:
      return add_pair(flag, value, &given->settings, error);
    case RUN_SET:
      return add_pair(flag, value, &given->run_settings, error);
    case CYCLES:
      return set_count(flag, value, 10000000, &given->cycles, error);
    case RUNS:
      return set_count(flag, value, 100000000, &given->runs, error);
    case TIMEOUT:
      return set_count(flag, value, UINT32_MAX, &given->timeout_ms, error);
    case ENGINE:
      return set_engine(value, &load->engine, error);
    case THREADS:
      if (!set_count(flag, value, 1024, &threads, error)) {
        return false;
      }
      load->threads = (uint32_t)threads;
      return true;
    case ORDER:
      load->order = strcmp(value, "graph") ? TN_ORDER_NAME : TN_ORDER_GRAPH;
      return load->order == TN_ORDER_GRAPH || !strcmp(value, "name") ||
             fail(error, "--order needs name or graph, not \"%s\".", value);
    case DELEGATE:
    case REQUIRE_DELEGATE:
      given->delegates[load->delegate_count++] = (tn_delegate){
          .name = value,
          .required = flag == REQUIRE_DELEGATE,
          .settings = given->delegate_settings.items + given->delegate_settings.count};
      return true;
    case DELEGATE_SET:
      if (!load->delegate_count) {
        return fail(error, "--delegate-set must come after the --delegate that it is for.");
      }
      given->delegates[load->delegate_count - 1].setting_count++;
      return add_pair(flag, value, &given->delegate_settings, error);
    case OUTPUT:
      given->outputs.items[given->outputs.count++] = value;
      return true;
    case PACKED:
      given->packed = value;
      return true;
    case SIGNATURE:
      given->signature = value;
      return true;
    case SAVE:
      return set_path(flag, value, &given->save, error);
    case FOLDER:
      return set_path(flag, value, &given->folder, error);
    case CACHE:
      return set_path(flag, value, &load->cache_folder, error);
    case FROM:
      return set_path(flag, value, &given->from, error);
    case ENGINE_LIBRARY:
      return set_path(flag, value, &load->engine_library, error);
    default:
      return true; /* a switch */
  }
}

/* ---- The line as a whole ----------------------------------------------------------------------
 */

static bool find_flag(const char *word, flag_id *flag, tn_error *error) {
  word = !strcmp(word, "-h") ? "--help" : !strcmp(word, "-V") ? "--version" : word;
  size_t length = strcspn(word, "=");
  for (size_t i = 0; i < COUNT(flags); i++) {
    if (strlen(flags[i].name) == length && !strncmp(flags[i].name, word, length)) {
      *flag = (flag_id)i;
      return flags[i].value || !word[length] || fail(error, "%s takes no value.", flags[i].name);
    }
  }
  return fail(error, "There is no option \"%s\".", word);
}

static bool add_word(const char *word, bool after_output, options *given, tn_error *error) {
  if (!given->command && !strcmp(word, "help")) {
    given->help = true;
  } else if (!given->command) {
    for (size_t i = 0; i < COUNT(commands); i++) {
      given->command = strcmp(word, commands[i].name) ? given->command : commands[i].id;
    }
    return given->command || fail(error, "There is no command \"%s\".", word);
  } else if (given->command & LOADING && !given->load.path) {
    given->load.path = word;
  } else {
    words *list = after_output && !strchr(word, '=') ? &given->outputs : &given->arguments;
    list->items[list->count++] = word;
  }
  return true;
}

static bool check_engines(options *given, tn_error *error) {
  const words *rest = &given->arguments;
  if (!rest->count) {
    return (!given->folder && !given->from) ||
           fail(error, "--dir and --from belong to `tenure engines install NAME`.");
  }
  if (rest->count != 2 || strcmp(rest->items[0], "install") != 0) {
    return fail(error, "Expected `tenure engines`, or `tenure engines install NAME`.");
  }
  return set_engine(rest->items[1], &given->install, error);
}

static bool check(options *given, uint32_t flags_seen, tn_error *error) {
  if (!given->command) {
    return fail(error, "A command is needed.");
  }
  for (size_t i = 0; i < COUNT(flags); i++) {
    if (flags_seen >> i & 1 && !(flags[i].commands & given->command)) {
      return fail(error, "%s does not apply to this command.", flags[i].name);
    }
  }
  if (given->command == COMMAND_ENGINES) {
    return check_engines(given, error);
  }
  if (given->command == COMMAND_CACHE) {
    const words *rest = &given->arguments;
    return !rest->count || (rest->count == 1 && !strcmp(rest->items[0], "clear")) ||
           fail(error, "Expected `tenure cache`, or `tenure cache clear`.");
  }
  if (given->packed && given->json) {
    return fail(error, "--packed prints the file as it is, so --json does not apply.");
  }
  if (!given->load.path) {
    return fail(error, "A model is needed.");
  }
  for (size_t i = 0; i < given->arguments.count; i++) {
    const char *word = given->arguments.items[i];
    if (!(given->command & RUNNING)) {
      return fail(error, "%s takes one model, and \"%s\" follows it.", command_name(given->command),
                  word);
    }
    if (!strchr(word, '=')) {
      return fail(error,
                  "\"%s\" is not NAME=VALUE, such as x=input.npy. A list with spaces needs quotes: "
                  "x=\"1, 2, 3\".",
                  word);
    }
  }
  return true;
}

static bool is_flag(const char *word) {
  return word[0] == '-' && (word[1] == '-' || isalpha((unsigned char)word[1]));
}

bool options_parse(int argc, char **argv, options *given, tn_error *error) {
  size_t most = (size_t)argc;
  *given = (options){.load = {.size = sizeof given->load},
                     .delegates = allocate(most, sizeof(tn_delegate)),
                     .settings = {allocate(most, sizeof(tn_setting)), 0},
                     .delegate_settings = {allocate(most, sizeof(tn_setting)), 0},
                     .run_settings = {allocate(most, sizeof(tn_setting)), 0},
                     .shapes = {allocate(most, sizeof(tn_setting)), 0},
                     .arguments = {allocate(most, sizeof(char *)), 0},
                     .outputs = {allocate(most, sizeof(char *)), 0},
                     .cycles = 1};
  uint32_t flags_seen = 0;
  bool flags_ended = false;
  flag_id flag = HELP;
  for (int i = 1; i < argc; i++) {
    if (flags_ended || !is_flag(argv[i])) {
      if (!add_word(argv[i], flag == OUTPUT, given, error)) {
        return false;
      }
      continue;
    }
    if (!strcmp(argv[i], "--")) {
      flags_ended = true;
      continue;
    }
    if (!find_flag(argv[i], &flag, error)) {
      return false;
    }
    flags_seen |= 1U << flag;
    char *equals = strchr(argv[i], '=');
    if (!flags[flag].value) {
      set_switch(flag, given);
    } else if (!equals && (i + 1 == argc || !strncmp(argv[i + 1], "--", 2))) {
      return fail(error, "%s needs a value: %s.", flags[flag].name, flags[flag].value);
    } else if (!set_value(flag, equals ? equals + 1 : argv[++i], given, error)) {
      return false;
    }
  }
  given->load.delegates = given->load.delegate_count ? given->delegates : NULL;
  given->load.settings = given->settings.items;
  given->load.setting_count = given->settings.count;
  return given->help || given->version || check(given, flags_seen, error);
}

void options_free(options *given) {
  free(given->delegates);
  free(given->settings.items);
  free(given->delegate_settings.items);
  free(given->run_settings.items);
  free(given->shapes.items);
  free(given->arguments.items);
  free(given->outputs.items);
}
