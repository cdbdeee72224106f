#include <signal.h>

#include "../native.h"
/* After Python's header, which must come first. */
#include <windows.h>

typedef void (*handler)(int number);

/* Python's handler is in the C library's table, which all that link to UCRT share. A console's own
 * handler would be called before Python knew of the signal, and never by raise(). */
static _Atomic(handler) displaced;

/* On a new thread. The C library has removed it by now, and Python's puts itself back. */
/* NOLINTBEGIN(bugprone-signal-handler): it interrupts nothing */
static void on_interrupt(int number) {
  /* Another library that chains handlers may lead back here. */
  static _Thread_local bool inside;
  if (inside) {
    signal(number, on_interrupt);
    PyErr_SetInterruptEx(number);
    return;
  }
  inside = true;
  displaced(number);
  cancel_main_run();
  inside = false;
}

/* NOLINTEND(bugprone-signal-handler) */

void watch_for_interrupts(void) {
  handler current = signal(SIGINT, SIG_GET);
  if (current != on_interrupt && current != SIG_IGN && current != SIG_DFL && current != SIG_ERR) {
    displaced = current;
    signal(SIGINT, on_interrupt);
  }
}

uint64_t now_ms(void) { return GetTickCount64(); }

void sleep_ms(unsigned milliseconds) { Sleep(milliseconds); }
