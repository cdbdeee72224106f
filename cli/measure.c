#include "measure.h"

#include <stdio.h>

#include "print.h"
#include "probe.h"

/* Only a load tells which engine takes a model, and one here would hide whatever a first load
 * leaves behind. The probe also prepares it, or that would happen in the middle of the measuring.
 */
bool start_engine(const options *given, tn_error *error) {
  const char *engine = NULL;
  /* An isolated one starts in the worker, and ends with it. */
  return probe_model(given, &engine, error) &&
         ((given->load.flags & TN_LOAD_ISOLATE) ||
          tn_engine_start(engine, given->load.engine_library, NULL, error) == TN_OK);
}

uint64_t resident_bytes(void) {
  tn_memory memory = {.size = sizeof memory};
  tn_process_memory(&memory, NULL);
  return memory.resident.now;
}

tn_memory model_memory(tn_model model) {
  tn_memory memory = {.size = sizeof memory};
  tn_model_memory(model, &memory, NULL);
  return memory;
}

void print_subject(const tn_info *info, bool json) {
  if (json) {
    fputs("\"model\": ", stdout);
    print_json_string(info->name);
    printf(", \"engine\": \"%s\", \"engine_version\": ", info->engine);
    print_json_string(info->engine_version);
    printf(", \"isolated\": %s, \"prepared\": %s, \"threads\": %u, \"delegates\": ",
           info->isolated ? "true" : "false", info->prepared ? "true" : "false", info->threads);
    print_names(info->delegates, info->delegate_count, true);
    return;
  }
  print_text(info->name);
  printf(" on %s %s%s, %u thread%s, delegates: ", info->engine, info->engine_version,
         info->isolated ? " (isolated)" : "", info->threads, info->threads == 1 ? "" : "s");
  print_names(info->delegates, info->delegate_count, false);
  putchar('\n');
}
