#include <stdlib.h>

#include "commands.h"
#include "print.h"
#include "save.h"
#include "session.h"
#include "values.h"

static bool print_outputs(const tn_run *run, const words *files, tn_error *error) {
  for (size_t i = 0; i < run->output_count; i++) {
    print_text(run->outputs[i].name);
    fputs("  ", stdout);
    if (!print_value(run->outputs[i].value, error)) {
      return false;
    }
    if (files[i].count) {
      fputs("  saved as ", stdout);
      print_text(files[i].items[0]);
      if (files[i].count > 1) {
        printf(" and %zu more", files[i].count - 1);
      }
      putchar('\n');
    }
  }
  return true;
}

static bool print_json_outputs(const tn_run *run, const words *files, bool saved, tn_error *error) {
  fputs("{\"outputs\": [", stdout);
  for (size_t i = 0; i < run->output_count; i++) {
    fputs(i ? ",\n  {\"name\": " : "\n  {\"name\": ", stdout);
    print_json_string(run->outputs[i].name);
    fputs(", ", stdout);
    if (!print_json_value(run->outputs[i].value, error)) {
      return false;
    }
    if (saved) {
      fputs(", \"files\": ", stdout);
      print_names(files[i].items, files[i].count, true);
    }
    putchar('}');
  }
  puts("\n]}");
  return true;
}

static bool report(const options *given, const tn_run *run, tn_error *error) {
  words *files = allocate(run->output_count, sizeof *files);
  bool ok =
      (!given->save || save_outputs(given->save, run->outputs, run->output_count, files, error)) &&
      (given->json ? print_json_outputs(run, files, given->save, error)
                   : print_outputs(run, files, error));
  for (size_t i = 0; i < run->output_count; i++) {
    for (size_t each = 0; each < files[i].count; each++) {
      free((char *)files[i].items[each]);
    }
    free(files[i].items);
  }
  free(files);
  return ok;
}

bool command_run(const options *given, tn_error *error) {
  session loaded = {0};
  bool ok = session_load(&loaded, given, error) && session_prepare(&loaded, given, error) &&
            session_run(&loaded, error) && report(given, &loaded.run, error);
  session_close(&loaded);
  return ok;
}
