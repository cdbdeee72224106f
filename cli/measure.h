/* What `memory` and `bench` share. */
#ifndef CLI_MEASURE_H
#define CLI_MEASURE_H

#include "options.h"

/* Starts the model's engine without loading the model here, so that the engine's own cost can be
 * told from the model's. Must come before any other use of an engine. */
bool start_engine(const options *given, tn_error *error);

/* The operating system's figure for this process and its workers. */
uint64_t resident_bytes(void);

/* The library's account of a model; zeros once it is disposed. */
tn_memory model_memory(tn_model model);

/* The members "model", "engine" and "engine_version", or a line that says the same. */
void print_subject(const tn_info *info, bool json);

#endif
