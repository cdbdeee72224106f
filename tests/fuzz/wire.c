/* Everything that a host reads from a worker: the messages, a description, and a run's results.
 * The input is what arrives on the socket. */
#include "describe/names.h"
#include "describe/snapshot.h"
#include "engines/remote/worker.h"

static void read_description(tn_reader in) {
  tn_description description = {0};
  tn_recipe recipe = {0};
  tn_info info = {0};
  tn_info *snapshot = NULL;
  char *json = NULL;
  tn_error error;
  if (tn__get_description(&in, &description, &recipe, &error) == TN_OK &&
      tn__order_signatures(&description, TN_ORDER_NAME, &info, &error) == TN_OK &&
      tn__snapshot_info(&info, &snapshot, &error) == TN_OK) {
    tn_info_json(snapshot, &json, &error);
  }
  tn_free(json);
  tn_free(snapshot);
  tn__arena_free(&description.arena);
  tn__recipe_free(&recipe);
}

/* Reads every byte of a tensor, so that a sanitizer sees one that is too short. */
static tn_place stay(void *context, const tn_datum *tensor) {
  (void)context, (void)tensor;
  return (tn_place){TN_IN_MESSAGE, 0};
}

static void read_results(tn_reader in, tn_dock *dock) {
  tn_feed feed = {0};
  tn_fetch fetches[3] = {0};
  tn_call call = {.inputs = &feed, .input_count = 1, .outputs = fetches, .output_count = 3};
  tn_error error;
  tn_writer copy = {0};
  tn__tensor_new(TN_FLOAT32, 0, NULL, &fetches[1].into, &error);
  tn__get_results(&in, dock, &call, &error);
  for (size_t i = 0; i < TN_COUNT(fetches); i++) {
    if (fetches[i].result) {
      tn__put_value(&copy, fetches[i].result, stay, NULL);
    }
    tn__datum_release(fetches[i].result);
    tn__datum_release(fetches[i].into);
  }
  tn__free(copy.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static char stage[1024];
  tn_inbox inbox = {.data = (char *)data, .end = size, .capacity = size};
  tn_dock dock = {.stage = {stage, sizeof stage}, .copies = true};
  tn_reader body;
  tn_error error;
  for (uint64_t kind = 0; tn__inbox_next(&inbox, &kind, &body);) {
    if (kind == TN_SAY_PAGES) {
      size_t bytes = 1 + tn__get_number(&body, 1 << 16);
      tn__dock_add(&dock, (tn_mapping){tn__pages_map(bytes), bytes});
    } else if (kind != TN_SAY_DONE) {
      tn__take_log(kind, &body, &error);
    } else if (tn__get_status(&body, &error) == TN_OK) {
      read_description(body);
      read_results(body, &dock);
    }
  }
  tn__dock_clear(&dock);
  return 0;
}
