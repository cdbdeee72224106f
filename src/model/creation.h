/* Choosing an engine, and making its instance. Both calls need a turn that is alone. */
#ifndef TN_CREATION_H
#define TN_CREATION_H

#include "model/tenant.h"

/* At the first load, and at a reset. */
tn_status tn__instance_create(tn_tenant *tenant, tn_stop *stop, tn_error *error);
/* For a suspended model. Tells the listeners of `cause`. */
tn_status tn__instance_resume(tn_tenant *tenant, tn_stop *stop, const char *cause, tn_error *error);

#endif
