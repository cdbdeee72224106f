/* ExitProcess ends all other threads before any library's static objects go, so none of those needs
 * a guard. A library's own exit handlers run only then too, when nothing can be waited for. */
#include "os/exit.h"

#include "os/windows/system.h"

int _crt_atexit(void (*call)(void));

/* Into the list of the process, which exit() runs first. This library then has to stay. */
void tn__on_exit(void (*call)(void)) {
  HMODULE self;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     (const wchar_t *)call, &self);
  _crt_atexit(call);
}

void tn__guard_statics(bool (*may_destroy)(void)) { (void)may_destroy; }

void tn__on_thread_end(void (*call)(void *unused)) { (void)call; }
