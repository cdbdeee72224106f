/* For the tests of what Windows does in its own way, which run on the shared suite's helpers. */
#ifndef TEST_WINDOWS_HELPERS_H
#define TEST_WINDOWS_HELPERS_H

#include "os/file.h"
#include "os/folder.h"
#include "suite/suite.h"
#include "support/windows/process.h"

/* Until ctest's time limit. */
#define await(condition) \
  while (!(condition)) { \
    sleep_ms(2);         \
  }

test_path path_in(const char *folder, const char *name);
test_path new_folder(const char *name); /* in the scratch folder, for this engine */

/* A model that is large enough to be prepared, and its files. On ONNX Runtime, one of them is
 * external data. */
typedef struct {
  size_t count;
  test_path files[2];
} model_files;
model_files write_model(const char *folder);
void assert_answers(tn_model model);
/* An ONNX model that adds its input to `count` floats in the file `location`. */
void write_adder(const char *path, const char *location, size_t count);
void write_addends(const char *path, size_t count);
void assert_adds(tn_model model, size_t count);

/* Plays a scene in a fresh copy of this program, and gives its exit status. */
int play(const char *scene, const char *argument);
/* In that copy, with the engine chosen. Gives the argument, or NULL for any other scene. */
const char *playing(const char *scene, int argc, char **argv);

#endif
