/* Trying things in a copy of this process, so that no engine starts in this one. */
#ifndef CLI_PROBE_H
#define CLI_PROBE_H

#include "options.h"

/* Which engine takes the model. It also prepares the model. */
bool probe_model(const options *given, const char **engine, tn_error *error);

/* Whether the engine that is being installed starts from `folder`. */
bool probe_engine(const options *given, const char *folder, tn_error *error);

/* Before any command. It does not return in such a copy. */
void probe_if_asked(const options *given);

#endif
