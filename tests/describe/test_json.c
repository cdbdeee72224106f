/* A model's info, as a snapshot and as JSON. */
#include <math.h>

#include "describe/names.h"
#include "describe/snapshot.h"
#include "fake/fake.h"

TEST(a_snapshot_stands_alone_and_its_json_keeps_text_as_text) {
  tn_spec item = {.dtype = TN_INT8, .rank = 1, .shape = (int64_t[]){-1}, .scale_count = 1};
  item.scales = (float[]){0.5F};
  item.zero_points = (int64_t[]){-1};
  tn_spec spec = {.name = "a\"\n\xFF", .kind = TN_KIND_SEQUENCE, .optional = true, .item = &item};
  tn_raw_signature signature = {.inputs = &spec, .input_count = 1};
  tn_description description = {.signatures = &signature, .signature_count = 1};
  const tn_metadata *metadata[] = {&(tn_metadata){"blob", {"\0\xFF", 2}, true},
                                   &(tn_metadata){"producer", {"é", 2}, false}};
  tn_info info = {.metadata = metadata, .metadata_count = 2};
  tn_info *snapshot;
  char *json;
  assert_ok(tn__order_signatures(&description, TN_ORDER_NAME, &info, &last_error));
  assert_ok(tn__snapshot_info(&info, &snapshot, &last_error));
  tn__arena_free(&description.arena);
  assert_ok(tn_info_json(snapshot, &json, &last_error));
  assert_contains(json, "\"name\":\"a\\u0022\\u000a\\ufffd\"");
  assert_contains(json, "\"type\":\"optional<sequence<int8>>\"");
  assert_contains(json, "{\"scales\":[0.5],\"zero_points\":[-1],\"dimension\":0}");
  assert_contains(json,
                  "\"metadata\":{\"producer\":\"é\",\"custom\":{\"blob\":{\"hex\":\"00ff\"}}}}");
  tn_free(json);
  tn_free(snapshot);
}

TEST(what_is_unknown_or_no_number_is_null) {
  tn_spec spec = {.name = "a\\b", .dtype = TN_INT8, .rank = -1, .scale_count = 4};
  spec.scales = (float[]){2, 0x1p-20F, NAN, INFINITY};
  spec.zero_points = (int64_t[4]){0};
  tn_raw_signature signatures[] = {{.key = "a"}, {.key = "b", .inputs = &spec, .input_count = 1}};
  tn_description description = {.signatures = signatures, .signature_count = 2};
  tn_info info = {0};
  char *json;
  assert_ok(tn__order_signatures(&description, TN_ORDER_NAME, &info, E));
  assert_ok(tn_info_json(&info, &json, E));
  assert_contains(json, "\"default_signature\":null,\"inputs\":null,\"outputs\":null");
  assert_contains(json, "[{\"key\":\"a\",\"inputs\":[],\"outputs\":[]},{\"key\":\"b\",");
  assert_contains(json, "\"name\":\"a\\u005cb\"");
  assert_contains(json, "\"shape\":null,\"dim_names\":null");
  assert_contains(json, "\"scales\":[2,9.5367431640625e-07,null,null]");
  tn_free(json);
  tn__arena_free(&description.arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(a_snapshot_stands_alone_and_its_json_keeps_text_as_text),
      fake_test(what_is_unknown_or_no_number_is_null),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
