/* The child's side of os/child.h. */
#include "os/child.h"

#include <signal.h>

#include "os/resources.h"
#include "os/thread.h"
#include "os/windows/isolation/link.h"

static tn_link_end control, side;
const tn_socket tn__child_control = (tn_socket)&control, tn__child_side = (tn_socket)&side;

static DWORD main_thread;
static HANDLE work_ended; /* an event, once work is done apart */
static _Atomic DWORD crash;

/* NOLINTBEGIN(bugprone-signal-handler): abort() makes a plain call, which interrupts nothing */
/* With no dialog, and no debugger. */
static void end_by(DWORD status) {
  crash = status;
  if (work_ended && GetCurrentThreadId() != main_thread) {
    SetEvent(work_ended);
    Sleep(10000); /* for the main thread to clean up, unless that needs what this one holds */
  }
  tn__child_exit((int)status);
}

static LONG WINAPI on_exception(EXCEPTION_POINTERS *exception) {
  end_by(exception->ExceptionRecord->ExceptionCode);
  return EXCEPTION_EXECUTE_HANDLER;
}

static void on_abort(int signal) {
  (void)signal;
  end_by(STATUS_STACK_BUFFER_OVERRUN); /* as the C library would */
}

/* `number` is the handle of the link's memory. */
void tn__child_settle(int number) {
  tn_link_memory *memory = MapViewOfFile(tn__handle(number), FILE_MAP_WRITE, 0, 0, sizeof *memory);
  if (!memory) {
    tn__child_exit(2);
  }
  tn__link_join(memory, memory->bells, memory->parent, false, &control, &side);
  main_thread = GetCurrentThreadId();
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  SetUnhandledExceptionFilter(on_exception);
  signal(SIGABRT, on_abort);
}

bool tn__child_await_side(void) {
  tn__link_await(&side, false, INFINITE);
  return !tn__has_ended(side.other);
}

bool tn__child_detach(void) { return true; }

static void give_way(void) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {
      .BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_PROCESS_MEMORY,
      .ProcessMemoryLimit = tn__resident_bytes() + tn__memory_available() / 4 * 3};
  HANDLE job = CreateJobObjectW(NULL, NULL);
  if (job) {
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    AssignProcessToJobObject(job, GetCurrentProcess());
    CloseHandle(job);
  }
  SetPriorityClass(GetCurrentProcess(), BELOW_NORMAL_PRIORITY_CLASS);
}

typedef struct {
  void (*work)(void *);
  void *context;
} task;

static void *perform(void *context) {
  const task *given = context;
  given->work(given->context);
  SetEvent(work_ended);
  return NULL;
}

/* There is no fork, so it is a thread that works, and after a crash no more is done. */
tn_ending tn__child_work_apart(void (*work)(void *), void *context, bool urgent) {
  enum { HOUR_MS = 3600000 };
  if (!work_ended && (work_ended = CreateEventW(NULL, FALSE, FALSE, NULL)) && !urgent) {
    give_way();
  }
  task given = {work, context};
  if (crash || !work_ended || !tn__thread_start(NULL, perform, &given) ||
      WaitForSingleObject(work_ended, HOUR_MS) != WAIT_OBJECT_0) {
    tn__child_exit(1);
  }
  return (tn_ending){crash ? TN_END_CRASHED : TN_END_EXITED, (int)crash, "an exception"};
}

void tn__child_exit(int status) {
  TerminateProcess(GetCurrentProcess(), (UINT)status);
  ExitProcess((UINT)status);
}
/* NOLINTEND(bugprone-signal-handler) */
