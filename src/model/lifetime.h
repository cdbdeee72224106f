/* A model's first load, and its end. */
#ifndef TN_LIFETIME_H
#define TN_LIFETIME_H

#include "model/tenant.h"

/* As tn__recipe_init, and refuses an engine or a setting that no engine knows. */
tn_status tn__load_prepare(tn_recipe *recipe, const tn_load_options *options, tn_error *error);
/* Takes over the recipe, whatever happens. */
tn_status tn__load(tn_recipe *recipe, tn_model *model, tn_error *error);

void tn__models_after_fork(void);

#endif
