/* One suite for every engine, through tenure.h alone.
 *
 *   suite_TOPIC [ENGINE [TEST_PATTERN]]
 *
 * TENURE_SUITE_ISOLATE=1 loads every model isolated. TENURE_LONG=1 makes the full count of rounds.
 * TENURE_SUITE_PREPARED=1 puts every model in a cache as it loads.
 * TENURE_SUITE_EMULATOR is the path of the emulator, if one runs the program.
 */
#ifndef TEST_SUITE_H
#define TEST_SUITE_H

#include <stdlib.h>
#include <string.h>

#include "support/support.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* ---- How the engines differ -------------------------------------------------------------------
 */

enum {
  STATE = 1 << 0,      /* its format has variables */
  SIGNATURES = 1 << 1, /* its format has signatures */
  COMPLEX64 = 1 << 2,
  COMPLEX128 = 1 << 3,
  QUANTIZED = 1 << 4,      /* its format gives an input's scale and zero point */
  CONTAINERS = 1 << 5,     /* sequences, maps and optionals */
  EXTERNAL_DATA = 1 << 6,  /* weights in a file that the model names */
  STOPS_ON_TOKEN = 1 << 7, /* a token ends a run that is inside the engine */
  EXACT_CAP = 1 << 8,      /* a run is refused before it passes the cap */
  REAL_MODELS = 1 << 9
};

typedef struct {
  const char *name;
  const char *extension;
  unsigned features;
  const char *main_file;      /* within a model that is a folder; otherwise "" */
  const char *single_file;    /* under made/: one file that computes as `batch` does */
  const char *real_models[4]; /* NULL-terminated */
  const char *memory_model;   /* under $TENURE_DEV */
  const char *greetings[4];   /* parts of the lines that it cannot be stopped from printing */
  double returned_share;      /* of what a model took, by dispose */
  double residue_mib;         /* that the C heap may keep around blocks that outlive a model */
  int load_cost;              /* divides the rounds of tests that load again and again */
} suite_engine;

extern const suite_engine suite_engines[4];
extern const suite_engine *engine; /* the one under test */

static inline bool engine_has(unsigned features) {
  return (engine->features & features) == features;
}

/* ---- Programs ---------------------------------------------------------------------------------
 */

typedef struct {
  const char *name;
  void (*test)(void **state);
  unsigned needs; /* engines without these features have no such case */
} suite_case;

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define CASE(name, needs) \
  { #name, name, needs }

int run_suite(int argc, char **argv, const suite_case *cases, size_t count);
void choose_engine(const char *name);

bool isolated(void);
bool prepared(void);
extern _Atomic int prepared_count; /* of the models that load_with has put in the cache */
const char *emulator(void);        /* or NULL */
/* `full` under TENURE_LONG, and otherwise `usual`, or fewer where each costs more. */
int rounds(int usual, int full);
int load_rounds(int usual, int full);

/* ---- Models -----------------------------------------------------------------------------------
 */

/* NAME in this engine's format, or a file if it has an extension. */
test_path made(const char *name);
/* With one thread, on this engine. `path` may be NULL. */
tn_load_options options_for(const char *path);
tn_model load_with(const tn_load_options *options);
tn_model load_path(const char *path);
tn_model load(const char *name);
tn_info *info_of(tn_model model);
bool is_prepared(tn_model model);
tn_memory memory_of(tn_model model);
/* Copies a file or a folder into the scratch folder, over what is there. */
test_path copy_to_scratch(const char *source, const char *name);
test_path main_file_of(const char *model_path);

/* ---- Values and runs ---------------------------------------------------------------------------
 */

#define FLOAT_LIST(...) ((const float[]){__VA_ARGS__}), COUNT(((const float[]){__VA_ARGS__}))
#define FLOATS(...) floats(FLOAT_LIST(__VA_ARGS__))
tn_value floats(const float *data, size_t count);
tn_value one_int(int32_t value);
tn_value ramp(uint32_t rank, const int64_t *shape); /* 0, 1, 2, ... */

#define assert_floats(value, ...) check_floats(value, FLOAT_LIST(__VA_ARGS__), __FILE__, __LINE__)
void check_floats(tn_value value, const float *wanted, size_t count, const char *file, int line);
#define assert_shape(value, ...) check_shape(value, SHAPE(__VA_ARGS__), __FILE__, __LINE__)
void check_shape(tn_value value, uint32_t rank, const int64_t *shape, const char *file, int line);

/* A model's one input and first output. These release the input, and `run` may be NULL. */
tn_status try_one(tn_model model, const tn_run *run, tn_value input, tn_value *output);
tn_value run_one(tn_model model, tn_value input);
#define assert_gives(model, input, ...)      \
  do {                                       \
    tn_value given_ = run_one(model, input); \
    assert_floats(given_, __VA_ARGS__);      \
    tn_value_release(given_);                \
  } while (0)

/* Runs a `batch` model on a row made from `seed`. Any thread: it never fails the test itself, and
 * gives TN_ENGINE_FAILED for a wrong answer. */
tn_status try_batch(tn_model model, int seed);
/* Checks its answer to a ramp of so many rows, and releases that. */
void assert_batch_answer(tn_value y, int64_t rows);

/* A submitted run of one input and one output. */
typedef struct {
  _Atomic bool done;
  tn_status status;
  tn_value output;
} pending_run;
void submit_one(tn_model model, const tn_run *run, tn_value input, pending_run *pending);
tn_status wait_for(pending_run *pending);

/* Steps of the `slow` model that would outlast any test. */
#define ENDLESS_STEPS 2000000000

#endif
