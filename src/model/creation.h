/* Choosing an engine, and making its instance. Each call needs a turn that is alone. */
#ifndef TN_CREATION_H
#define TN_CREATION_H

#include "model/tenant.h"

/* These two wait for room, as in model/admission.h. */

/* At the first load, and at a reset. */
tn_status tn__instance_create(tn_tenant *tenant, tn_turn *turn, tn_error *error);
tn_status tn__instance_resume_asked(tn_tenant *tenant, tn_turn *turn, tn_error *error);

/* For a suspended model that has been admitted. Tells the listeners of `cause`. */
tn_status tn__instance_resume(tn_tenant *tenant, tn_stop *stop, const char *cause, tn_error *error);
/* Whether a new instance would be a prepared one. */
bool tn__instance_finds_entry(tn_tenant *tenant);

#endif
