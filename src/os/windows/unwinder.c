#include "os/unwinder.h"

#include "os/windows/system.h"

static void (*throw_bad_alloc)(void);

/* Microsoft's C++ library, which the engine has brought along, unless it has a copy inside. */
bool tn__unwinder_find(void *(*find)(void *, const char *name), void *library) {
  (void)find, (void)library;
  HMODULE runtime = GetModuleHandleW(L"msvcp140.dll");
  throw_bad_alloc = runtime ? (void *)GetProcAddress(runtime, "?_Xbad_alloc@std@@YAXXZ") : NULL;
  return true;
}

void tn__throw_bad_alloc(void) {
  if (throw_bad_alloc) {
    throw_bad_alloc();
  }
}

/* Microsoft's compiler scatters a function's code in parts, and chains each to the one before. */
static DWORD start_of(const RUNTIME_FUNCTION *part, DWORD64 base) {
  enum { FLAGS_SHIFT = 3, CODE_COUNT = 2, HEAD_BYTES = 4, CODE_PAIR_BYTES = 4 };
  for (const BYTE *info;
       !(part->UnwindData & 1) &&
       *(info = (BYTE *)base + part->UnwindData) >> FLAGS_SHIFT & UNW_FLAG_CHAININFO;) {
    part = (const void *)(info + HEAD_BYTES + (size_t)(info[CODE_COUNT] + 1) / 2 * CODE_PAIR_BYTES);
  }
  return part->BeginAddress;
}

__attribute__((noinline)) bool tn__walk_stack(bool (*visit)(void *, uintptr_t function),
                                              void *context) {
  CONTEXT frame;
  RtlCaptureContext(&frame);
  while (frame.Rip) {
    DWORD64 base = 0, unused_frame;
    void *unused_data;
    RUNTIME_FUNCTION *function = RtlLookupFunctionEntry(frame.Rip, &base, NULL);
    if (!function) {
      break; /* a language's own code, which has called us */
    }
    if (!visit(context, base + start_of(function, base))) {
      return false;
    }
    RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, frame.Rip, function, &frame, &unused_data,
                     &unused_frame, NULL);
  }
  return true;
}
