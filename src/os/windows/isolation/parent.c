/* The parent's side of os/child.h. */
#include <stdio.h>

#include "os/alloc.h"
#include "os/child.h"
#include "os/fault.h"
#include "os/windows/isolation/link.h"

typedef struct {
  tn_link_end control, side;
  tn_link_memory *memory;
  tn_ring_bells bells[TN_RINGS];
  HANDLE process, job, printed;
  HANDLE section, prints_to, first_thread; /* only while it starts */
} holdings;

static holdings *holdings_of(const tn_child *child) { return (holdings *)child->native[0]; }

static void close_if_open(HANDLE *handle) {
  if (*handle) {
    CloseHandle(*handle);
    *handle = NULL;
  }
}

static void let_go(tn_child *child) {
  holdings *held = holdings_of(child);
  for (size_t i = 0; i < TN_RINGS; i++) {
    close_if_open(&held->bells[i].data);
    close_if_open(&held->bells[i].room);
  }
  close_if_open(&held->process);
  close_if_open(&held->job);
  close_if_open(&held->printed);
  if (held->memory) {
    UnmapViewOfFile(held->memory);
  }
  tn__free(held);
  *child = (tn_child){0};
}

/* What it prints while nobody reads is dropped, and never holds it up. */
static bool make_link(holdings *held) {
  SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
  bool made = !tn__fault();
  for (size_t i = 0; made && i < TN_RINGS; i++) {
    made = (held->bells[i].data = CreateEventW(NULL, FALSE, FALSE, NULL)) &&
           (held->bells[i].room = CreateEventW(NULL, FALSE, FALSE, NULL));
  }
  return made &&
         (held->section = CreateFileMappingW(INVALID_HANDLE_VALUE, &inherited, PAGE_READWRITE, 0,
                                             sizeof *held->memory, NULL)) &&
         (held->memory = MapViewOfFile(held->section, FILE_MAP_WRITE, 0, 0, 0)) &&
         CreatePipe(&held->printed, &held->prints_to, NULL, TN_RING_BYTES) &&
         SetNamedPipeHandleState(held->prints_to, &(DWORD){PIPE_NOWAIT}, NULL, NULL) &&
         SetHandleInformation(held->prints_to, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
}

/* Parts of the system mishandle a program with a long path, so its short form is better. */
static bool name_program(const char *path, wchar_t program[TN_PATH_MAX]) {
  bool named = tn__path_for_library(path, program);
  if (named && wcslen(program) >= MAX_PATH) {
    GetShortPathNameW(program, program, TN_PATH_MAX); /* which leaves one that has none */
  }
  return named;
}

/* It inherits these two handles alone. With no console, a Ctrl-C does not reach it. One that may
 * outlive us starts elsewhere, since a working directory cannot be removed. */
static bool create_suspended(holdings *held, const char *path, const char *argument,
                             bool detaches) {
  HANDLE inherited[] = {held->section, held->prints_to};
  wchar_t system[MAX_PATH];
  const wchar_t *folder = detaches && GetSystemDirectoryW(system, MAX_PATH) ? system : NULL;
  wchar_t program[TN_PATH_MAX];
  wchar_t line[128];
  uint64_t room[16];
  STARTUPINFOEXW start = {{.cb = sizeof start,
                           .dwFlags = STARTF_USESTDHANDLES | STARTF_FORCEOFFFEEDBACK,
                           .hStdOutput = held->prints_to,
                           .hStdError = held->prints_to},
                          (void *)room};
  PROCESS_INFORMATION made = {0};
  swprintf(line, TN_COUNT(line), L"tenure-worker %hs %d", argument, (int)(intptr_t)held->section);
  if (!name_program(path, program) || !tn__checked(InitializeProcThreadAttributeList(
                                          start.lpAttributeList, 1, 0, &(SIZE_T){sizeof room}))) {
    return false;
  }
  tn__checked(UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                        inherited, sizeof inherited, NULL, NULL) &&
              CreateProcessW(program, line, NULL, NULL, TRUE,
                             CREATE_SUSPENDED | DETACHED_PROCESS | EXTENDED_STARTUPINFO_PRESENT,
                             NULL, folder, &start.StartupInfo, &made));
  DeleteProcThreadAttributeList(start.lpAttributeList);
  held->process = made.hProcess;
  held->first_thread = made.hThread;
  return made.hProcess != NULL;
}

static bool give(const holdings *held, HANDLE ours, DWORD access, HANDLE *theirs) {
  return tn__checked(
      DuplicateHandle(GetCurrentProcess(), ours, held->process, theirs, access, FALSE, 0));
}

static bool introduce(const holdings *held) {
  enum { RINGING = SYNCHRONIZE | EVENT_MODIFY_STATE };
  bool given = give(held, GetCurrentProcess(), SYNCHRONIZE, &held->memory->parent);
  for (size_t i = 0; given && i < TN_RINGS; i++) {
    given = give(held, held->bells[i].data, RINGING, &held->memory->bells[i].data) &&
            give(held, held->bells[i].room, RINGING, &held->memory->bells[i].room);
  }
  return given;
}

/* The child watches this process too. The job is for one that is too stuck to notice. */
static void tie_to_this_process(holdings *held) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                     JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
  held->job = CreateJobObjectW(NULL, NULL);
  if (held->job) {
    SetInformationJobObject(held->job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    AssignProcessToJobObject(held->job, held->process);
  }
}

static bool is_for_lack_of_room(DWORD code) {
  return code == ERROR_NOT_ENOUGH_MEMORY || code == ERROR_OUTOFMEMORY ||
         code == ERROR_NO_SYSTEM_RESOURCES || code == ERROR_COMMITMENT_LIMIT ||
         code == ERROR_NOT_ENOUGH_QUOTA;
}

tn_child_outcome tn__child_start(tn_child *child, const char *path, const char *argument,
                                 bool detaches) {
  holdings *held = tn__alloc(1, sizeof *held);
  *child = (tn_child){.native = {(intptr_t)held}};
  tn__failed_with(ERROR_NOT_ENOUGH_MEMORY); /* unless there is another reason */
  if (!held) {
    return TN_CHILD_NO_ROOM;
  }
  /* One that cannot be introduced because it has been killed is reported as any other death. */
  bool started = make_link(held) && create_suspended(held, path, argument, detaches) &&
                 (introduce(held) || tn__failure_code() == ERROR_ACCESS_DENIED);
  if (started && !detaches) {
    tie_to_this_process(held);
  }
  if (held->process) {
    started ? ResumeThread(held->first_thread) : (DWORD)TerminateProcess(held->process, 1);
  }
  close_if_open(&held->section);
  close_if_open(&held->prints_to);
  close_if_open(&held->first_thread);
  if (!started) {
    let_go(child);
    return is_for_lack_of_room(tn__failure_code()) ? TN_CHILD_NO_ROOM : TN_CHILD_NO_PROGRAM;
  }
  tn__link_join(held->memory, held->bells, held->process, true, &held->control, &held->side);
  held->side.printed = held->printed;
  child->id = (int)GetProcessId(held->process);
  child->control = (tn_socket)&held->control;
  child->side = (tn_socket)&held->side;
  return TN_CHILD_STARTED;
}

unsigned tn__child_poll(const tn_child *child, bool writing, int milliseconds) {
  const holdings *held = holdings_of(child);
  bool printed = tn__link_printed_bytes(&held->side) > 0;
  bool ready = tn__link_await(&held->control, writing, printed ? 0 : (DWORD)milliseconds);
  return (ready ? TN_CONTROL_READY : 0) | (printed ? TN_SIDE_READY : 0);
}

bool tn__child_is_alive(const tn_child *child) {
  return child->id && !tn__has_ended(holdings_of(child)->process);
}

static tn_ending ending_by(DWORD status) {
  static const struct {
    DWORD status;
    const char *name;
  } crashes[] = {{STATUS_ACCESS_VIOLATION, "an access violation"},
                 {STATUS_IN_PAGE_ERROR, "a failed read of a mapped file"},
                 {STATUS_ILLEGAL_INSTRUCTION, "an illegal instruction"},
                 {STATUS_INTEGER_DIVIDE_BY_ZERO, "a division by zero"},
                 {STATUS_STACK_OVERFLOW, "a stack overflow"},
                 {STATUS_STACK_BUFFER_OVERRUN, "an abort"},
                 {STATUS_DLL_NOT_FOUND, "a missing library"}};
  for (size_t i = 0; i < TN_COUNT(crashes); i++) {
    if (crashes[i].status == status) {
      return (tn_ending){TN_END_CRASHED, (int)status, crashes[i].name};
    }
  }
  bool is_exception = status >> 31 && status != (DWORD)-1;
  return is_exception ? (tn_ending){TN_END_CRASHED, (int)status, "an exception"}
                      : (tn_ending){TN_END_EXITED, (int)status, NULL};
}

tn_ending tn__child_end(tn_child *child) {
  if (!child->id) {
    return (tn_ending){0};
  }
  HANDLE process = holdings_of(child)->process;
  DWORD status = 0;
  TerminateProcess(process, 1); /* which fails if it has ended */
  WaitForSingleObject(process, INFINITE);
  GetExitCodeProcess(process, &status);
  let_go(child);
  return ending_by(status);
}

bool tn__child_detached_is_alive(const tn_child *child) { return tn__child_is_alive(child); }

void tn__child_end_detached(tn_child *child, bool finished) {
  WaitForSingleObject(holdings_of(child)->process, finished ? INFINITE : 0);
  let_go(child);
}

uint64_t tn__child_bytes(const tn_child *child) {
  return child->id ? tn__private_bytes(holdings_of(child)->process) : 0;
}

/* The system's peak cannot be reset. */
uint64_t tn__child_take_peak(const tn_child *child) { return (void)child, 0; }
