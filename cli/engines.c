#include "commands.h"
#include "packages.h"
#include "print.h"

static void print_engine(const char *name, const tn_engine_info *info, const tn_error *problem) {
  printf("%-12s", name);
  if (!info) {
    tn_error refusal;
    if (package_for(name, &(package){0}, &refusal)) {
      printf("not available; `tenure engines install %s` gets it, and --verbose says why\n", name);
    } else {
      printf("not available. %s\n", refusal.message);
    }
    if (problem) {
      fflush(stdout);
      note("%s", problem->message);
    }
    return;
  }
  printf("%-10s ", info->version);
  print_text(info->library);
  printf("\n%-12sdelegates: ", "");
  print_names(info->delegates, info->delegate_count, false);
  putchar('\n');
}

static void print_json_engine(const char *name, const tn_engine_info *info,
                              const tn_error *problem) {
  printf("\n  {\"name\": \"%s\", \"available\": %s, \"%s\": ", name, info ? "true" : "false",
         info ? "version" : "error");
  print_json_string(info ? info->version : problem->message);
  if (info) {
    fputs(", \"library\": ", stdout);
    print_json_string(info->library);
    fputs(", \"delegates\": ", stdout);
    print_names(info->delegates, info->delegate_count, true);
  }
  putchar('}');
}

bool command_engines(const options *given, tn_error *error) {
  fputs(given->json ? "{\"engines\": [" : "", stdout);
  const char *name = NULL;
  for (size_t i = 0; (name = tn_engine_name(i)); i++) {
    tn_engine_info *info = NULL;
    tn_engine_start(name, NULL, &info, error);
    if (given->json) {
      fputs(i ? "," : "", stdout);
      print_json_engine(name, info, error);
    } else {
      print_engine(name, info, given->verbose ? error : NULL);
    }
    tn_free(info);
  }
  fputs(given->json ? "\n]}\n" : "", stdout);
  return true;
}
