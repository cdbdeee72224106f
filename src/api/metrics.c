/* The counts and the memory figures, in Prometheus's text format. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/writer.h"
#include "model/tenant.h"

typedef struct {
  const char *labels; /* NULL for the process */
  tn_stats stats;
  tn_memory memory;
  uint64_t loaded; /* for the process, how many models are */
} subject;

typedef enum { FOR_BOTH, FOR_PROCESS } scope;

typedef struct {
  const char *name; /* its end says whether it is a counter, and of nanoseconds */
  const char *help;
  size_t at;
  scope scope;
} metric;

#define AT(member) offsetof(subject, member)
static const metric metrics[] = {
    {"runs_total", "Runs that ended, well or not.", AT(stats.runs), FOR_BOTH},
    {"failures_total", "Runs that failed.", AT(stats.failures), FOR_BOTH},
    {"resumes_total", "Loads after a suspend.", AT(stats.resumes), FOR_BOTH},
    {"sheds_total", "Trims and suspends for the budget.", AT(stats.sheds), FOR_BOTH},
    {"reloads_total", "New versions swapped in.", AT(stats.reloads), FOR_BOTH},
    {"running_seconds_total", "Time that runs spent running.", AT(stats.running_ns), FOR_BOTH},
    {"waiting_seconds_total", "Time that runs waited for a turn, room or a resume.",
     AT(stats.waiting_ns), FOR_BOTH},
    {"loaded", "Models that are not suspended.", AT(loaded), FOR_BOTH},
    {"memory_bytes", "Weights, scratch and tensors.", AT(memory.total.now), FOR_BOTH},
    {"memory_peak_bytes", "The most of those.", AT(memory.total.peak), FOR_BOTH},
    {"weights_bytes", "Weights in private memory.", AT(memory.weights.now), FOR_BOTH},
    {"scratch_bytes", "Memory for runs.", AT(memory.scratch.now), FOR_BOTH},
    {"tensors_bytes", "Tensors that are alive.", AT(memory.tensors.now), FOR_BOTH},
    {"shared_bytes", "Weights mapped from files.", AT(memory.shared.now), FOR_BOTH},
    {"limit_bytes", "The budget or the cap; 0 if none.", AT(memory.limit), FOR_BOTH},
    {"resident_bytes", "The process and its workers, by the system's count.",
     AT(memory.resident.now), FOR_PROCESS},
    {"resident_peak_bytes", "The most of that.", AT(memory.resident.peak), FOR_PROCESS}};

static void write_label(tn_writer *out, const char *before, const char *value) {
  tn__write_text(out, before);
  tn__write_text(out, "=\"");
  for (; *value; value++) {
    tn__write(out, "\\", strchr("\\\"\n", *value) ? 1 : 0);
    tn__write(out, *value == '\n' ? "n" : value, 1);
  }
  tn__write_text(out, "\"");
}

/* Two models may have one name, so each has its number too. */
static const char *labels_of(const tn_tenant *tenant, tn_arena *arena) {
  tn_writer out = {0};
  char number[24];
  snprintf(number, sizeof number, "%" PRIu64, tenant->identity->serial);
  write_label(&out, "{model", tenant->info.name);
  write_label(&out, ",number", number);
  tn__write_text(&out, "}");
  void *text = NULL;
  arena->failed |= tn__writer_finish(&out, &text, NULL) != TN_OK;
  char *labels = (char *)tn__arena_string(arena, text);
  tn__free(text);
  if (labels) {
    tn__utf8_repair(labels);
  }
  return labels;
}

static void gather_models(tn_writer *models, subject *process, tn_arena *arena) {
  uint32_t cursor = 0;
  for (tn_tenant *tenant; (tenant = tn__tenant_next(&cursor)); tn__tenant_unpin(tenant)) {
    subject model = {.memory.size = sizeof model.memory};
    if (tn__tenant_heads_model(tenant) &&
        tn_model_memory(tenant->handle, &model.memory, NULL) == TN_OK) {
      model.labels = labels_of(tenant, arena);
      model.stats = tn__counted(&tenant->identity->counters);
      model.loaded = model.memory.state == TN_STATE_READY;
      process->loaded += model.loaded;
      tn__write(models, &model, sizeof model);
    }
  }
}

static void write_family(tn_writer *out, const char *prefix, const metric *what,
                         const subject *subjects, size_t count) {
  char name[64];
  char line[256];
  snprintf(name, sizeof name, "%s%s", prefix, what->name);
  snprintf(line, sizeof line, "# HELP %s %s\n# TYPE %s %s\n", name, what->help, name,
           strstr(name, "_total") ? "counter" : "gauge");
  tn__write_text(out, line);
  for (size_t i = 0; i < count; i++) {
    const uint64_t second = 1000 * TN_MS;
    uint64_t value;
    memcpy(&value, (const char *)&subjects[i] + what->at, sizeof value);
    if (strstr(name, "_seconds")) { /* "%f" would take its point from the host's locale */
      snprintf(line, sizeof line, " %" PRIu64 ".%09" PRIu64 "\n", value / second, value % second);
    } else {
      snprintf(line, sizeof line, " %" PRIu64 "\n", value);
    }
    tn__write_text(out, name);
    tn__write_text(out, subjects[i].labels ? subjects[i].labels : "");
    tn__write_text(out, line);
  }
}

tn_status tn_metrics(char **text, tn_error *error) {
  if (!text) {
    return tn__missing(error, "text");
  }
  tn_arena arena = {0};
  tn_writer models = {0};
  subject process = {.memory.size = sizeof process.memory};
  gather_models(&models, &process, &arena);
  process.stats = tn__counted(NULL);
  tn_process_memory(&process.memory, NULL);
  tn_writer out = {.failed = arena.failed || models.failed};
  for (size_t i = 0; !out.failed && i < TN_COUNT(metrics); i++) {
    write_family(&out, "tenure_", &metrics[i], &process, 1);
    if (metrics[i].scope == FOR_BOTH) {
      write_family(&out, "tenure_model_", &metrics[i], (const subject *)(void *)models.data,
                   models.length / sizeof(subject));
    }
  }
  tn__free(models.data);
  tn__arena_free(&arena);
  void *written = NULL;
  tn_status status = tn__writer_finish(&out, &written, error);
  *text = written;
  return status;
}
