/* What a host and its worker say to each other. Both are the same build on the same machine, so a
 * number is eight bytes as they lie in memory. A reader trusts nothing that it reads. */
#ifndef TN_WIRE_H
#define TN_WIRE_H

#include "base/writer.h"
#include "engine/engine.h"
#include "os/socket.h"

/* The worker's first argument. Change the last part with any change to the messages. */
#define TN_WORKER_GREETING "--serve=" TN_VERSION "/3"
#define TN_PREPARER_GREETING "--prepare=" TN_VERSION "/3"

/* A message is its kind, the length of its body, and the body. The host asks one thing at a time,
 * and the worker ends its answer with DONE. */
typedef enum {
  TN_SAY_LOAD = 1, /* the engine folders, and the recipe; answered with a description */
  TN_SAY_RUN,      /* laid out in run.c */
  TN_SAY_TRIM,     /* also drops the stage */
  TN_SAY_END_PROFILING,
  TN_SAY_QUIT,
  TN_SAY_STAGE,  /* brings the memory through which tensors are copied from now on; no answer */
  TN_SAY_PAGES,  /* brings a tensor's own memory for the next RUN or DONE; whether to write to it */
  TN_SAY_LOG,    /* a level and a text */
  TN_SAY_DONE,   /* a status; then the results, or the error's text */
  TN_SAY_FILE,   /* before LOAD: brings one of the model's files, open, with its name; no answer */
  TN_SAY_PREPARE /* whether a user waits, the engine folders, and the recipe; see preparer.h */
} tn_say;

enum { TN_HEADER_BYTES = 16 };

/* Empties the writer and begins a message, whose length tn__wire_end fills in. */
void tn__wire_begin(tn_writer *out, tn_say kind);
bool tn__wire_end(tn_writer *out); /* false if there was no memory for it */
void tn__put_number(tn_writer *out, uint64_t number);
void tn__put_bytes(tn_writer *out, const void *data, size_t bytes);
void tn__put_text(tn_writer *out, const char *text);
void tn__put_engine_folders(tn_writer *out);

/* After anything wrong, `malformed` stays set and every read gives zero or nothing. */
typedef struct {
  const char *at;
  size_t left;
  bool malformed;
} tn_reader;

void tn__reader_refuse(tn_reader *in);
uint64_t tn__get_number(tn_reader *in, uint64_t most);
/* Of things that follow, each of which takes a number's room at least. */
size_t tn__get_count(tn_reader *in);
/* These two point into the message. */
tn_string tn__get_bytes(tn_reader *in);
const char *tn__get_text(tn_reader *in);
tn_status tn__get_engine_folders(tn_reader *in, tn_error *error); /* and adds them */
/* The start of a DONE. */
tn_status tn__get_status(tn_reader *in, tn_error *error);
/* Passes a LOG on to the listeners, and refuses any other kind. */
tn_status tn__take_log(uint64_t kind, tn_reader *in, tn_error *error);

#define tn__garbled(error)                                                                   \
  tn__fail(error, TN_CRASHED,                                                                \
           "The model's worker sent a message that makes no sense, and was ended. The next " \
           "run starts a new one.")

/* ---- description.c --------------------------------------------------------------------------- */

/* `info` is the model's own, and no snapshot. */
void tn__put_description(tn_writer *out, const tn_info *info, const tn_description *description,
                         const tn_recipe *recipe);
/* A recipe that is not sealed gains the fingerprints, and any gains its entry. */
tn_status tn__get_description(tn_reader *in, tn_description *description, tn_recipe *recipe,
                              tn_error *error);
void tn__put_mapped_files(tn_writer *out, const tn_mapped_files *files);
tn_status tn__get_mapped_files(tn_reader *in, tn_mapped_files *files, tn_error *error);

#endif
