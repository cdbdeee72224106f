#include "os/windows/system.h"
/* This needs the system's own header first. */
#include <psapi.h>
#include <stdlib.h>

#include "os/folder.h"
#include "os/pages.h"
#include "support/support.h"

typedef struct {
  wchar_t text[TN_PATH_MAX];
} wide_text;

static wide_text widened(bool (*convert)(const char *, wchar_t *), const char *text) {
  wide_text wide;
  assert_true(convert(text, wide.text));
  return wide;
}

#define WIDE(given) widened(tn__widen, given).text
#define WIDE_PATH(given) widened(tn__path_widen, given).text

static char scratch[TN_PATH_MAX];

static void remove_scratch(void) { tn__folder_remove(scratch); }

const char *scratch_folder(void) {
  if (!scratch[0]) {
    assert_true(tn__folder_make_temporary(NULL, scratch));
    atexit(remove_scratch);
  }
  return scratch;
}

FILE *open_file(const char *path, const char *mode) { return _wfopen(WIDE_PATH(path), WIDE(mode)); }

intptr_t open_descriptor(const char *path) {
  return (intptr_t)tn__path_open(path, GENERIC_READ | GENERIC_WRITE, 0);
}

void close_descriptor(intptr_t descriptor) { assert_true(CloseHandle(tn__handle(descriptor))); }

void rename_over(const char *from, const char *to) {
  assert_true(MoveFileExW(WIDE_PATH(from), WIDE_PATH(to), MOVEFILE_REPLACE_EXISTING));
}

void set_variable(const char *name, const char *value) {
  assert_int_equal(_wputenv_s(WIDE(name), WIDE(value ? value : "")), 0);
}

void protect_pages(void *pages, size_t bytes, page_access access) {
  DWORD wanted = access == READ_ONLY ? PAGE_READONLY : PAGE_NOACCESS;
  assert_true(VirtualProtect(pages, bytes, wanted, &(DWORD){0}));
}

size_t resident_pages(char *start, size_t count) {
  static PSAPI_WORKING_SET_EX_INFORMATION pages[1 << 14];
  size_t total = 0;
  assert_true(count <= TN_COUNT(pages));
  for (size_t i = 0; i < count; i++) {
    pages[i].VirtualAddress = start + i * tn__page_size();
  }
  assert_true(K32QueryWorkingSetEx(GetCurrentProcess(), pages, (DWORD)(count * sizeof *pages)));
  for (size_t i = 0; i < count; i++) {
    total += pages[i].VirtualAttributes.Valid;
  }
  return total;
}

int64_t trim_heap(void) {
  HANDLE heap = (HANDLE)_get_heap_handle();
  int64_t used = 0;
  HeapCompact(heap, 0);
  HeapLock(heap);
  for (PROCESS_HEAP_ENTRY block = {0}; HeapWalk(heap, &block);) {
    used += block.wFlags & PROCESS_HEAP_ENTRY_BUSY ? block.cbData + block.cbOverhead : 0;
  }
  HeapUnlock(heap);
  assert_true(used > 0);
  return used;
}

void keep_to_one_core(void) {
  DWORD_PTR own = 0, all = 0;
  assert_true(GetProcessAffinityMask(GetCurrentProcess(), &own, &all));
  assert_true(SetProcessAffinityMask(GetCurrentProcess(), own & -own));
}

int run_self(const char *emulator, const char *const arguments[3], const char *log) {
  (void)emulator;
  wchar_t self[TN_PATH_MAX];
  char line[TN_PATH_MAX];
  GetModuleFileNameW(NULL, self, TN_PATH_MAX);
  snprintf(line, sizeof line, "self \"%s\" \"%s\" \"%s\"", arguments[0], arguments[1],
           arguments[2]);
  SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
  HANDLE file =
      CreateFileW(WIDE_PATH(log), GENERIC_WRITE, TN_SHARE_ALL, &inherited, CREATE_ALWAYS, 0, NULL);
  STARTUPINFOW start = {
      .cb = sizeof start, .dwFlags = STARTF_USESTDHANDLES, .hStdOutput = file, .hStdError = file};
  PROCESS_INFORMATION child;
  DWORD status = 0;
  assert_true(CreateProcessW(self, WIDE(line), NULL, NULL, TRUE, 0, NULL, NULL, &start, &child));
  WaitForSingleObject(child.hProcess, INFINITE);
  assert_true(GetExitCodeProcess(child.hProcess, &status));
  CloseHandle(child.hThread);
  CloseHandle(child.hProcess);
  CloseHandle(file);
  return (int)status;
}
