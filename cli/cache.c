/* `tenure prepare` and `tenure cache`. */
#include <inttypes.h>
#include <time.h>

#include "commands.h"
#include "measure.h"
#include "print.h"
#include "session.h"
#include "system.h"

bool command_prepare(const options *given, tn_error *error) {
  session loaded = {0};
  tn_info *info = NULL;
  /* TENURE_BUDGET is meant for the service, which leaves to this command what does not fit. */
  bool ok = tn_set_budget(0, 0, error) == TN_OK && session_load(&loaded, given, error) &&
            (tn_model_prepare(loaded.model, error) == TN_OK ||
             fail(error, "The model cannot be prepared. %s", error->message)) &&
            tn_model_info(loaded.model, &info, error) == TN_OK &&
            (info->prepared || fail(error, "The model is not prepared. %s", info->unprepared));
  if (ok && given->json) {
    putchar('{');
    print_subject(info, true);
    printf(", \"bytes\": %" PRIu64 "}\n", model_memory(loaded.model).shared.now);
  } else if (ok) {
    print_text(info->name);
    printf(" %s prepared for %s %s on this kind of processor: %.1f MiB.\n",
           loaded.info->prepared ? "was already" : "is", info->engine, info->engine_version,
           (double)model_memory(loaded.model).shared.now / MIB);
  }
  tn_free(info);
  session_close(&loaded);
  return ok;
}

static void print_entry(const tn_cache_entry *entry) {
  char used[32] = "";
  struct tm local;
  if (local_time((time_t)(entry->used_ms / 1000), &local)) {
    strftime(used, sizeof used, "%Y-%m-%d %H:%M", &local);
  }
  printf("%9.1f MiB  %s  ", (double)entry->bytes / MIB, used);
  print_text(entry->model);
  if (*entry->engine) {
    fputs(" on ", stdout);
    print_text(entry->engine);
    putchar(' ');
    print_text(entry->engine_version);
  }
  if (entry->refusal) {
    printf("\n%15sNot prepared. ", "");
    print_text(entry->refusal);
  }
  putchar('\n');
}

static void print_json_entry(const tn_cache_entry *entry) {
  fputs("\n  {\"model\": ", stdout);
  print_json_string(entry->model);
  fputs(", \"engine\": ", stdout);
  print_json_string(entry->engine);
  fputs(", \"engine_version\": ", stdout);
  print_json_string(entry->engine_version);
  printf(", \"bytes\": %" PRIu64 ", \"used_ms\": %" PRIu64 ", \"refusal\": ", entry->bytes,
         entry->used_ms);
  entry->refusal ? print_json_string(entry->refusal) : (void)fputs("null", stdout);
  putchar('}');
}

static void print_cache(const tn_cache_info *cache, bool json) {
  uint64_t bytes = 0;
  fputs(json ? "{\"entries\": [" : "", stdout);
  for (size_t i = 0; i < cache->entry_count; i++) {
    fputs(json && i ? "," : "", stdout);
    (json ? print_json_entry : print_entry)(cache->entries[i]);
    bytes += cache->entries[i]->bytes;
  }
  if (json) {
    printf("\n], \"bytes\": %" PRIu64 ", \"limit\": %" PRIu64 ", \"folder\": ", bytes,
           cache->limit);
    print_json_string(cache->folder);
    puts("}");
    return;
  }
  printf("%zu entr%s, %.1f MiB of at most %.0f, in ", cache->entry_count,
         cache->entry_count == 1 ? "y" : "ies", (double)bytes / MIB, (double)cache->limit / MIB);
  print_text(cache->folder);
  putchar('\n');
}

bool command_cache(const options *given, tn_error *error) {
  const char *folder = given->load.cache_folder;
  tn_cache_info *cache = NULL;
  bool ok = (!given->arguments.count || tn_cache_clear(folder, error) == TN_OK) &&
            tn_cache_list(folder, &cache, error) == TN_OK;
  if (ok) {
    print_cache(cache, given->json);
  }
  tn_free(cache);
  return ok;
}
