/* What becomes of a model's instance in a forked child. It counts as suspended there. Its first use
 * adopts it if the engine can, so that its weights stay shared with the parent. */
#ifndef TN_INHERITANCE_H
#define TN_INHERITANCE_H

#include "model/tenant.h"

/* In the child, while it has one thread. */
void tn__instance_after_fork(tn_tenant *tenant);
/* Needs a turn that is alone. False if the model has to be loaded again. */
bool tn__instance_adopt(tn_tenant *tenant);

#endif
