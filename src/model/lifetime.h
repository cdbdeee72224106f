/* A model's first load, and its end. */
#ifndef TN_LIFETIME_H
#define TN_LIFETIME_H

#include "model/tenant.h"

/* As tn__recipe_init, and refuses an engine or a setting that no engine knows. */
tn_status tn__load_prepare(tn_recipe *recipe, const tn_load_options *options, tn_error *error);
/* Takes over the recipe, whatever happens. */
tn_status tn__load(tn_recipe *recipe, tn_model *model, tn_error *error);
/* The same for a later version of a model, which comes pinned and does not serve yet. */
tn_status tn__load_version(tn_recipe *recipe, tn_identity *identity, tn_tenant **loaded,
                           tn_error *error);

/* As tn__gate_close and tn__gate_finish_closing, and for the model's other versions too. */
void tn__model_close(tn_tenant *tenant, bool cancel);
void tn__model_finish_closing(tn_tenant *tenant, uint64_t deadline);

void tn__models_after_fork(void);

#endif
