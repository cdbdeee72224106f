#include "os/thread.h"

#include <stdlib.h>

#include "os/fault.h"
#include "os/spare_threads.h"
#include "os/wait.h"
#include "os/windows/system.h"

typedef struct {
  void *(*entry)(void *);
  void *context;
} beginning;

static DWORD WINAPI begin(void *context) {
  beginning given = *(beginning *)context;
  free(context);
  given.entry(given.context);
  return 0;
}

bool tn__thread_start(tn_thread *thread, void *(*entry)(void *), void *context) {
  enum { STACK_BYTES = 8 << 20 }; /* as on Linux, which the engines are written for */
  beginning *given = tn__fault() ? NULL : malloc(sizeof *given);
  if (!given) {
    return false;
  }
  *given = (beginning){entry, context};
  HANDLE native =
      CreateThread(NULL, STACK_BYTES, begin, given, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  if (!native) {
    free(given);
  } else if (thread) {
    thread->native = (uintptr_t)native;
  } else {
    CloseHandle(native);
  }
  return native != NULL;
}

void tn__thread_join(tn_thread thread) {
  WaitForSingleObject(tn__handle((intptr_t)thread.native), INFINITE);
  tn__thread_detach(thread);
}

void tn__thread_detach(tn_thread thread) { CloseHandle(tn__handle((intptr_t)thread.native)); }

/* Windows Server 2016 has the call, but not where a linker looks. */
void tn__thread_set_name(const char *name) {
  wchar_t wide[16] = L"";
  HRESULT(WINAPI * describe)
  (HANDLE, const wchar_t *) =
      (void *)GetProcAddress(GetModuleHandleW(L"kernelbase.dll"), "SetThreadDescription");
  if (describe && MultiByteToWideChar(CP_UTF8, 0, name, -1, wide, TN_COUNT(wide))) {
    describe(GetCurrentThread(), wide);
  }
}

bool tn__threads_are_asleep(const char *start_of_name) { return (void)start_of_name, true; }

void tn__on_fork(void (*prepare)(void), void (*in_parent)(void), void (*in_child)(void)) {
  (void)prepare, (void)in_parent, (void)in_child;
}

/* Only memory limits their number. */
bool tn__has_spare_threads(uint32_t count) { return count == 0 || !tn__fault(); }

uint64_t tn__now(void) {
  static const uint64_t second = 1000 * TN_MS;
  LARGE_INTEGER now, rate;
  QueryPerformanceCounter(&now);
  QueryPerformanceFrequency(&rate);
  uint64_t ticks = (uint64_t)now.QuadPart, each_second = (uint64_t)rate.QuadPart;
  return ticks / each_second * second + ticks % each_second * second / each_second;
}

uint64_t tn__now_roughly(void) { return tn__now(); }

void tn__wait(_Atomic uint32_t *word, uint32_t seen, uint64_t deadline) {
  uint64_t now = tn__now();
  uint64_t left = deadline > now ? (deadline - now - 1) / TN_MS + 1 : 0;
  WaitOnAddress((void *)word, &seen, sizeof seen, left < INFINITE ? (DWORD)left : INFINITE);
}

void tn__wake_all(_Atomic uint32_t *word) { WakeByAddressAll((void *)word); }
void tn__wake_one(_Atomic uint32_t *word) { WakeByAddressSingle((void *)word); }
void tn__yield(void) { SwitchToThread(); }
