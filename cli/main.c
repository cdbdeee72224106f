#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "print.h"
#include "probe.h"
#include "system.h"
#include "text.h"

enum { EXIT_USAGE = 2 };

/* Shipped inside a Python or npm package, the command uses the engines installed beside it. */
static void add_packages_above(void) {
  char path[TN_PATH_MAX];
  for (bool known = own_path(path); known && *tn__path_name(path); tn__path_to_folder(path)) {
    const char *name = tn__path_name(path);
    if (!strcmp(name, "site-packages") || !strcmp(name, "dist-packages") ||
        !strcmp(name, "node_modules")) {
      tn_engine_add_folder(path, NULL);
    }
  }
}

/* An engine's errors come back in the failure's message, so only warnings show by default. */
static void print_log(void *context, const tn_event *event) {
  const options *given = context;
  if (given->verbose || event->level == TN_LOG_WARNING) {
    note("%s", event->message);
  }
}

static bool dispatch(const options *given, tn_error *error) {
  switch (given->command) {
    case COMMAND_INSPECT:
      return command_inspect(given, error);
    case COMMAND_RUN:
      return command_run(given, error);
    case COMMAND_MEMORY:
      return command_memory(given, error);
    case COMMAND_BENCH:
      return command_bench(given, error);
    case COMMAND_PREPARE:
      return command_prepare(given, error);
    case COMMAND_CACHE:
      return command_cache(given, error);
    default:
      return given->install ? command_install(given, error) : command_engines(given, error);
  }
}

static bool execute(options *given, tn_error *error) {
  if (given->help) {
    options_help(stdout, given->command);
    return true;
  }
  if (given->version) {
    printf(given->json ? "{\"version\": \"%s\"}\n" : "tenure %s\n", tn_version());
    return true;
  }
  tn_listener listener;
  if (tn_version_check(TN_VERSION_NUMBER, error) != TN_OK ||
      tn_listener_add(TN_EVENT_LOG, print_log, given, &listener, error) != TN_OK) {
    return false;
  }
  add_packages_above();
  probe_if_asked(given);
  bool ok = dispatch(given, error);
  tn_listener_remove(listener);
  return ok;
}

int command_main(int argc, char **argv) {
  if (argc < 2) {
    options_help(stderr, 0);
    return EXIT_USAGE;
  }
  options given;
  tn_error error = {0};
  int status = EXIT_SUCCESS;
  if (!options_parse(argc, argv, &given, &error)) {
    note("%s\nSee `tenure %s%s--help`.", error.message, command_name(given.command),
         given.command ? " " : "");
    status = EXIT_USAGE;
  } else if (!execute(&given, &error)) {
    note("%s", error.message);
    status = EXIT_FAILURE;
  } else if (fflush(stdout) != 0 || ferror(stdout)) {
    note("Cannot write the result: %s.", strerror(errno));
    status = EXIT_FAILURE;
  }
  options_free(&given);
  return status;
}
