#include "windows/helpers.h"

#include "base/writer.h"
#include "os/alloc.h"

enum { ADDENDS = 8192, PADDED_BYTES = 32 << 10 };

test_path path_in(const char *folder, const char *name) {
  test_path path;
  assert_at_most(snprintf(path.text, sizeof path.text, "%s\\%s", folder, name),
                 sizeof path.text - 1);
  return path;
}

test_path new_folder(const char *name) {
  test_path folder = path_in(scratch_path(engine->name).text, name);
  assert_true(tn__folder_remove(folder.text) && tn__folder_make(folder.text));
  return folder;
}

/* ---- Models ---------------------------------------------------------------------------------- */

static void put_varint(tn_writer *out, size_t number) {
  for (bool more = true; more; number >>= 7) {
    more = number > 127;
    tn__write(out, &(uint8_t){(uint8_t)((number & 127) | more << 7)}, 1);
  }
}

/* Appends a protobuf field, and frees its contents. */
static void put_field(tn_writer *out, size_t field, tn_writer contents) {
  put_varint(out, field << 3 | 2);
  put_varint(out, contents.length);
  tn__write(out, contents.data, contents.length);
  tn__free(contents.data);
}

static tn_writer starting(const char *text) {
  tn_writer out = {0};
  tn__write_text(&out, text);
  return out;
}

void write_adder(const char *path, const char *location, size_t count) {
  enum { VALUE = 2, INITIALIZER = 5, GRAPH = 7, EXTERNAL_DATA_ENTRY = 13 };
  tn_writer entry = starting("\n\10location");
  put_field(&entry, VALUE, starting(location));
  tn_writer tensor = starting("\20\1\102\1w\160\1\10"); /* float w, external, of the size: */
  put_varint(&tensor, count);
  put_field(&tensor, EXTERNAL_DATA_ENTRY, entry);
  /* g (float x) => (float y) { y = Add(x, w) } */
  tn_writer graph = starting(
      "\n\16\n\1x\n\1w\22\1y\42\3Add\22\1g"
      "\132\11\n\1x\22\4\n\2\10\1\142\11\n\1y\22\4\n\2\10\1");
  put_field(&graph, INITIALIZER, tensor);
  tn_writer model = starting("\10\10\102\2\20\21"); /* version 8, with operator set 17 */
  put_field(&model, GRAPH, graph);
  write_file(path, model.data, model.length);
  tn__free(model.data);
}

void write_addends(const char *path, size_t count) {
  tn_value addends = ramp(SHAPE((int64_t)count));
  write_file(path, look_at(addends).data, look_at(addends).bytes);
  tn_value_release(addends);
}

void assert_adds(tn_model model, size_t count) {
  tn_value sums = run_one(model, FLOATS(5));
  assert_int_equal(look_at(sums).count, count);
  assert_true(((float *)look_at(sums).data)[count - 1] == (float)(count + 4));
  tn_value_release(sums);
}

model_files write_model(const char *folder) {
  model_files model = {1, {path_in(folder, "módèl 模型.bin"), path_in(folder, "веса 1.data")}};
  if (engine_has(EXTERNAL_DATA)) {
    write_adder(model.files[0].text, "веса 1.data", ADDENDS);
    write_addends(model.files[model.count++].text, ADDENDS);
    return model;
  }
  static char padded[PADDED_BYTES]; /* a smaller file is copied to memory, and not to the disk */
  size_t bytes = 0;
  void *batch = read_file(made("batch").text, &bytes);
  write_file(model.files[0].text, memcpy(padded, batch, bytes), sizeof padded);
  free(batch);
  return model;
}

void assert_answers(tn_model model) {
  if (engine_has(EXTERNAL_DATA)) {
    assert_adds(model, ADDENDS);
  } else {
    assert_ok(try_batch(model, 7));
  }
}

/* ---- Scenes ---------------------------------------------------------------------------------- */

int play(const char *scene, const char *argument) {
  test_path log = scratch_path("scene.log");
  int status = run_self(NULL, (const char *[]){scene, engine->name, argument}, log.text);
  size_t bytes = 0;
  char *printed = read_file(log.text, &bytes);
  print_message("%s", printed);
  free(printed);
  return status;
}

const char *playing(const char *scene, int argc, char **argv) {
  if (argc != 4 || strcmp(argv[1], scene) != 0) {
    return NULL;
  }
  set_variable("CMOCKA_TEST_ABORT", "1"); /* outside a test, cmocka would not say what failed */
  choose_engine(argv[2]);
  return argv[3];
}
