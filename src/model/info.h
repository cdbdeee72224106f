/* What a model tells its users, from what its engine found. */
#ifndef TN_INFO_H
#define TN_INFO_H

#include "model/tenant.h"

/* After the first load. */
tn_status tn__info_fill(tn_tenant *tenant, tn_error *error);
/* After a resume: a delegate that worked at first may not now, and a worker may be standing in.
 * Nothing else can differ. */
tn_status tn__info_update(tn_tenant *tenant, const tn_description *latest, tn_error *error);
/* From any thread. It does nothing to a model that is prepared. */
void tn__info_explain_unprepared(tn_tenant *tenant, const char *why);

#endif
