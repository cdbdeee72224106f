/* A loaded model and one run of it, as the command line describes them. */
#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include "options.h"

/* Start from zero. session_close is right at any point, and leaves it zero. */
typedef struct {
  tn_model model;
  tn_info *info;
  tn_run run;
  bool guessed_shape;
  bool other_rank; /* an input has another rank than the model states */
} session;

bool session_load(session *self, const options *given, tn_error *error);
bool session_prepare(session *self, const options *given, tn_error *error); /* makes the inputs */
bool session_run(session *self, tn_error *error);
void session_release_outputs(session *self);
void session_release_values(session *self); /* undoes session_prepare */
void session_close(session *self);

#endif
