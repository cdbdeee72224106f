/* Resident bytes are the working set, which has mapped files in it too. */
#include "support/windows/process.h"
/* These need the system's own header first. */
#include <psapi.h>
#include <stdlib.h>
#include <string.h>
#include <tlhelp32.h>

#include "support/process.h"

static PROCESS_MEMORY_COUNTERS figures_of(DWORD id) {
  PROCESS_MEMORY_COUNTERS figures = {0};
  HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_VM_READ, FALSE, id);
  if (process) {
    K32GetProcessMemoryInfo(process, &figures, sizeof figures);
    CloseHandle(process);
  }
  return figures;
}

typedef struct {
  int threads, children;
  DWORD child_ids[64];
} family;

/* A process's number is used again, so another's orphan may name this one as its parent. */
static bool is_younger(DWORD id) {
  FILETIME born[2], unused;
  HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, id);
  bool younger = process && GetProcessTimes(process, &born[0], &unused, &unused, &unused) &&
                 GetProcessTimes(GetCurrentProcess(), &born[1], &unused, &unused, &unused) &&
                 CompareFileTime(&born[0], &born[1]) >= 0;
  if (process) {
    CloseHandle(process);
  }
  return younger;
}

static family look(void) {
  family found = {0};
  PROCESSENTRY32W each = {.dwSize = sizeof each};
  HANDLE all = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
  for (BOOL more = Process32FirstW(all, &each); more; more = Process32NextW(all, &each)) {
    if (each.th32ProcessID == GetCurrentProcessId()) {
      found.threads = (int)each.cntThreads;
    } else if (each.th32ParentProcessID == GetCurrentProcessId() &&
               wcsstr(each.szExeFile, L"worker") && is_younger(each.th32ProcessID)) {
      found.child_ids[found.children++ % TN_COUNT(found.child_ids)] = each.th32ProcessID;
    }
  }
  CloseHandle(all);
  if (!found.threads) {
    abort();
  }
  return found;
}

DWORD worker_id(void) { return look().child_ids[0]; }

int64_t resident_bytes(void) {
  family found = look();
  size_t bytes = figures_of(GetCurrentProcessId()).WorkingSetSize;
  for (size_t i = 0; i < TN_COUNT(found.child_ids) && found.child_ids[i]; i++) {
    bytes += figures_of(found.child_ids[i]).WorkingSetSize;
  }
  return (int64_t)bytes;
}

/* Resident or not. */
int64_t mapped_bytes(const char *name) {
  int64_t bytes = 0;
  MEMORY_BASIC_INFORMATION about;
  for (char *at = NULL; VirtualQuery(at, &about, sizeof about); at += about.RegionSize) {
    wchar_t wide[TN_PATH_MAX];
    char path[TN_PATH_MAX];
    if (about.Type == MEM_MAPPED &&
        K32GetMappedFileNameW(GetCurrentProcess(), at, wide, TN_PATH_MAX) &&
        tn__narrow(wide, path) && strstr(path, name)) {
      bytes += (int64_t)about.RegionSize;
    }
  }
  return bytes;
}

int thread_count(void) { return look().threads; }

/* Handles of every kind. Wine does not count them, so each number is tried. */
int open_file_count(void) {
  enum { STEP = 4, LONGEST_GAP = 256 * STEP };
  int count = 0;
  for (intptr_t number = STEP, last = 0; number < last + LONGEST_GAP; number += STEP) {
    if (GetHandleInformation(tn__handle(number), &(DWORD){0})) {
      last = number;
      count++;
    }
  }
  return count;
}

int child_count(void) { return look().children; }
