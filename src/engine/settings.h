/* For settings that an adapter passes on as text. Those that it reads itself are in engine.h. */
#ifndef TN_SETTINGS_H
#define TN_SETTINGS_H

/* "1" or "0" for true or false, in lower case, capitalized or in capitals. Any other text as it is.
 */
const char *tn__switch_as_digit(const char *value);

#endif
