/* What it takes to load a model again. */
#ifndef TN_RECIPE_H
#define TN_RECIPE_H

#include "base/arena.h"
#include "os/os.h"
#include "source/pin.h"
#include "tenure.h"

typedef struct tn_fingerprint {
  struct tn_fingerprint *next;
  const char
      *name; /* relative to the model's folder; "" for the model itself, which may be renamed */
  uint64_t bytes;
  uint64_t hash;
  /* Once this process has checked the file. See original.h. */
  const char *path;
  tn_file_stamp stamp;
  tn_pin *pin;
} tn_fingerprint;

enum { TN_ENTRY_NAME_MAX = 64 };

typedef struct tn_recipe {
  /* A deep copy with absolute paths and a name, whose `bytes` are aligned and whose `recipe`,
   * `range` and `token` are unset. The first load fills in `engine` and the fingerprints; then
   * nothing changes. */
  tn_load_options options;
  const char *folder; /* of the model's other files; NULL for bytes that came with none */
  const char *file;   /* the model itself, in `folder`; NULL for bytes and for a range */
  tn_file range;      /* see range.h */
  tn_token token;     /* retained, until the first load takes it */
  /* For a reload: the path before its links were followed, and the engine before one was chosen. */
  const char *given_path;
  const char *given_engine;
  tn_fingerprint *fingerprints;
  bool sealed;              /* the fingerprints are complete */
  struct tn_handed *handed; /* in a worker, during its load */
  /* The cache's folder, or NULL; and the entry there that was last known to fit, or "". */
  const char *cache;
  char entry[TN_ENTRY_NAME_MAX];
  tn_arena arena;
  size_t mapped;           /* bytes of our own copy of the model */
  struct tn_post *release; /* of adopted bytes */
} tn_recipe;

static inline bool tn__recipe_has_file(const tn_recipe *recipe) {
  return recipe->file || recipe->range.bytes;
}

/* The size of a model that was given as bytes or as a range; 0 for one with a path. */
static inline uint64_t tn__recipe_given_bytes(const tn_recipe *recipe) {
  return recipe->options.bytes.bytes + recipe->range.bytes;
}

/* Whether the file of that name is the range. The name "" means the model itself. */
static inline bool tn__recipe_is_range(const tn_recipe *recipe, const char *name) {
  return !*name && recipe->range.bytes;
}

/* Takes over adopted bytes whatever happens. Call tn__recipe_free on failure too. */
tn_status tn__recipe_init(tn_recipe *recipe, const tn_load_options *options, tn_error *error);
/* What the recipe's bytes take of this process's memory, as far as they are tenure's to free. */
uint64_t tn__recipe_bytes(const tn_recipe *recipe);
uint64_t tn__recipe_file_bytes(const tn_recipe *recipe);
void tn__recipe_drop_bytes(tn_recipe *recipe);   /* and lets go of its files */
void tn__recipe_forget_files(tn_recipe *recipe); /* before it is sealed */
void tn__recipe_free(tn_recipe *recipe);
bool tn__recipe_add_fingerprint(tn_recipe *recipe, const char *name, uint64_t bytes, uint64_t hash);

/* Refuses a setting that lacks its key or its value. */
tn_status tn__settings_check_pairs(const tn_setting *settings, size_t count, tn_error *error);
const tn_setting *tn__settings_copy(tn_arena *arena, const tn_setting *settings, size_t count);

/* The portable form, described in docs/architecture.md. A range becomes bytes. Free `*encoded` with
 * tn__free. */
tn_status tn__recipe_encode(const tn_recipe *recipe, void **encoded, size_t *bytes,
                            tn_error *error);
/* The same for a process of our own, which takes it with tn__recipe_adopt: it also says where the
 * model and its cache were found, so that no name has to lead anywhere any more. A range must be
 * handed over beside it. */
tn_status tn__recipe_pass_on(const tn_recipe *recipe, void **encoded, size_t *bytes,
                             tn_error *error);
/* Call tn__recipe_free on failure too. */
tn_status tn__recipe_adopt(tn_recipe *recipe, const void *encoded, size_t bytes, tn_error *error);
/* Into a zeroed recipe. The options then point into its arena, and model bytes into `encoded`. */
tn_status tn__recipe_decode(tn_recipe *recipe, const void *encoded, size_t bytes, tn_error *error);

#endif
