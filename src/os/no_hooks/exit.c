/* An engine's destructors cannot be intercepted. What keeps a run from meeting them is the exit
 * handler that is added once the engine has started, and again as the main thread ends. */
#include "os/exit.h"

void tn__guard_statics(bool (*may_destroy)(void)) { (void)may_destroy; }
