/* A new version of a model's file, under the same handle. */
#ifndef TN_RELOAD_H
#define TN_RELOAD_H

#include "tenure.h"

/* Loads the new version as a tenant of its own, and hands it the identity. The old one answers the
 * runs that had already come to it, and is then freed. */
tn_status tn__reload(tn_model model, tn_error *error);

#endif
