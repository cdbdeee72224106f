/* The weights that XNNPACK packs. It takes the room for them from here, and first asks whether they
 * are here already: in a prepared file, or from a build before this process was forked.
 *
 * Its own cache file is no use to us. That aborts on a full disk, is written to by its readers, and
 * gives two operators one answer if they share weights but not scales. */
#ifndef TN_TFLITE_SHARED_WEIGHTS_H
#define TN_TFLITE_SHARED_WEIGHTS_H

#include "engines/tflite_shared/file.h"
#include "engines/tflite_shared/xnnpack.h"

/* It changes with the prepared file's layout, or with how keys are made. */
#define TN_WEIGHTS_FORMAT "tnpack1"

typedef struct {
  uint64_t key;
  uint64_t at; /* in a prepared file, an offset; otherwise an address */
  uint64_t bytes;
} tn_weight;

typedef struct {
  xnn_provider provider;
  const tn_tflite_file *file;
  tn_ledger *ledger;
  tn_bytes prepared; /* empty if there is none */
  const tn_weight *mapped;
  size_t mapped_count;

  /* Those that were packed in this process, or the one that it was forked from. */
  tn_weight *own;
  size_t own_count;
  struct tn_weight_chunk *chunks;
  uint64_t own_bytes;
  bool inherited; /* their pages are shared, so nothing is gained by dropping them */
  bool loaded;    /* until then each is listed under every key, for the prepared file */
  bool refused;   /* the system had no room for one; the engine clears it */

  uint64_t place;  /* a hash of the subgraph, the nodes given so far, and the count of look-ups */
  uint64_t shapes; /* a hash of the subgraph's */
  uint64_t missed; /* the key of the one that is being packed, or 0 */
} tn_weights;

/* `prepared` is what tn__weights_write wrote, or empty. It must outlive them, as must `file`. */
tn_status tn__weights_init(tn_weights *weights, const tn_tflite_file *file, tn_ledger *ledger,
                           tn_bytes prepared, tn_error *error);
/* As XNNPACK is applied: to each subgraph, then to each set of its nodes, and when it is done. */
void tn__weights_enter(tn_weights *weights, size_t subgraph, const tfl_context *context);
void tn__weights_expect(tn_weights *weights, const tfl_ints *nodes);
void tn__weights_leave(tn_weights *weights);

/* Whether the own ones are the same, in the same order. */
bool tn__weights_equal(const tn_weights *one, const tn_weights *other);
/* Gives the own ones to `write`, piece by piece. False once that has failed. */
bool tn__weights_write(const tn_weights *weights,
                       bool (*write)(void *context, const void *data, size_t bytes), void *context);
/* Frees the own ones, once no interpreter uses them. */
void tn__weights_drop(tn_weights *weights);

#endif
