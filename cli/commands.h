/* Each prints its result, or returns false with the reason. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "options.h"

bool command_inspect(const options *given, tn_error *error);
bool command_run(const options *given, tn_error *error);
bool command_memory(const options *given, tn_error *error);
bool command_bench(const options *given, tn_error *error);
bool command_prepare(const options *given, tn_error *error);
bool command_cache(const options *given, tn_error *error);
bool command_engines(const options *given, tn_error *error);
bool command_install(const options *given, tn_error *error);

#endif
