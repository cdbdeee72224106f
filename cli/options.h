/* The command line. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <stdio.h>

#include "tenure.h"

typedef enum {
  COMMAND_INSPECT = 1,
  COMMAND_RUN = 2,
  COMMAND_MEMORY = 4,
  COMMAND_BENCH = 8,
  COMMAND_ENGINES = 16,
  COMMAND_PREPARE = 32,
  COMMAND_CACHE = 64
} command_id;

typedef struct {
  const char **items;
  size_t count;
} words;

typedef struct {
  tn_setting *items;
  size_t count;
} pairs;

/* The text points into argv. */
typedef struct {
  command_id command; /* 0 with `help` or `version` alone */
  bool help, version, json, verbose, random;
  tn_load_options load;
  tn_delegate *delegates;
  pairs settings, delegate_settings, run_settings, shapes;
  words arguments; /* inputs, or what follows `engines` or `cache` */
  words outputs;
  const char *signature, *packed, *save, *install, *folder, *from;
  uint64_t timeout_ms, cycles, runs;
} options;

/* False means wrong usage. Either way, options_free follows. */
bool options_parse(int argc, char **argv, options *given, tn_error *error);
/* "" for none. */
const char *command_name(command_id command);
void options_free(options *given);
void options_help(FILE *to, command_id command);

/* "1x3x224x224", "1,3,224,224" or "[1, 3]"; "[]" is a scalar's. */
bool shape_parse(const char *text, int64_t shape[TN_MAX_RANK], uint32_t *rank);

#endif
