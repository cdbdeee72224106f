#include "engine/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/engine.h"

const char *tn__setting_for(const char *engine, const tn_setting *setting) {
  size_t length = strlen(engine);
  bool ours = strncmp(setting->key, engine, length) == 0 && setting->key[length] == '.';
  return ours ? setting->key + length + 1 : NULL;
}

static tn_status wrong_value(const tn_setting *setting, tn_error *error) {
  return tn__fail(error, TN_INVALID_ARGUMENT, "The setting \"%s\" was given \"%s\", but needs ",
                  setting->key, setting->value);
}

tn_status tn__setting_int(const tn_setting *setting, int64_t least, int64_t most, int64_t *value,
                          tn_error *error) {
  char *end = NULL;
  errno = 0;
  *value = strtoll(setting->value, &end, 10);
  if (errno == 0 && end != setting->value && !*end && *value >= least && *value <= most) {
    return TN_OK;
  }
  wrong_value(setting, error);
  tn__error_add(error, "a whole number from %" PRId64 " to %" PRId64 ".", least, most);
  return TN_INVALID_ARGUMENT;
}

tn_status tn__setting_choice(const tn_setting *setting, const char *const *choices, int *position,
                             tn_error *error) {
  for (*position = 0; choices[*position]; ++*position) {
    if (strcmp(choices[*position], setting->value) == 0) {
      return TN_OK;
    }
  }
  *position = 0;
  wrong_value(setting, error);
  for (size_t i = 0; choices[i]; i++) {
    tn__error_add(error, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
  }
  tn__error_add(error, ".");
  return TN_INVALID_ARGUMENT;
}

const char *tn__switch_as_digit(const char *value) {
  static const char *const words[] = {"false", "true", "False", "True", "FALSE", "TRUE"};
  for (size_t i = 0; i < TN_COUNT(words); i++) {
    if (strcmp(value, words[i]) == 0) {
      return i % 2 ? "1" : "0";
    }
  }
  return value;
}

tn_status tn__setting_bool(const tn_setting *setting, bool *value, tn_error *error) {
  static const char *const choices[] = {"false", "true", "0", "1", NULL};
  int position = 0;
  tn_setting spelled = {setting->key, tn__switch_as_digit(setting->value)};
  TN_TRY(tn__setting_choice(&spelled, choices, &position, error));
  *value = position % 2;
  return TN_OK;
}

tn_status tn__setting_unknown(const tn_setting *setting, const char *known, tn_error *error) {
  return tn__fail(error, TN_INVALID_ARGUMENT, "The setting \"%s\" is unknown. Known here: %s.",
                  setting->key, known);
}

tn_status tn__delegate_skipped(const tn_delegate *delegate, const char *why, tn_error *error) {
  if (delegate->required) {
    return tn__fail(error, TN_UNSUPPORTED, "The required delegate \"%s\" cannot be used: %s",
                    delegate->name, why);
  }
  tn__log(TN_LOG_WARNING, "The delegate \"%s\" is skipped: %s", delegate->name, why);
  return TN_OK;
}
