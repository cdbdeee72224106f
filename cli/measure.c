#include "measure.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "print.h"
#include "session.h"

/* Only a load tells which engine takes a model. A child does it, since one here would hide
 * whatever a first load leaves behind. It also prepares the model, or that would happen in the
 * middle of the measuring. */
static bool probe_engine(const options *given, const char **engine, tn_error *error) {
  int ends[2];
  pid_t child = pipe(ends) == 0 ? fork() : -1;
  if (child < 0) {
    return fail(error, "Cannot start a process: %s.", strerror(errno));
  }
  if (child == 0) {
    session loaded = {0};
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO); /* the real load repeats any warning */
    bool ok = session_load(&loaded, given, error);
    tn_model_prepare(loaded.model, NULL);
    const char *answer = ok ? loaded.info->engine : error->message;
    _exit(write(ends[1], answer, strlen(answer)) < 0);
  }
  close(ends[1]);
  char answer[sizeof error->message] = ""; /* short enough for a pipe to deliver whole */
  ssize_t length = read(ends[0], answer, sizeof answer - 1);
  close(ends[0]);
  waitpid(child, NULL, 0);
  for (size_t i = 0; (*engine = tn_engine_name(i)); i++) {
    if (!strcmp(answer, *engine)) {
      return true;
    }
  }
  return fail(error, "%s", length > 0 ? answer : "The engine crashed while loading the model.");
}

bool start_engine(const options *given, tn_error *error) {
  const char *engine = NULL;
  /* An isolated one starts in the worker, and ends with it. */
  return probe_engine(given, &engine, error) &&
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
