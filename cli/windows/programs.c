#include <io.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"
#include "windows/start.h"

/* Never in the working directory, where the system would look first. By attributes, since the
 * Store's programs cannot be opened. */
static bool find_on_path(const char *name, char path[TN_PATH_MAX]) {
  for (const wchar_t *rest = _wgetenv(L"PATH"); rest && *rest; rest += *rest == L';') {
    wchar_t wide[TN_PATH_MAX];
    char folder[TN_PATH_MAX];
    size_t length = 0;
    for (bool quoted = false; *rest && (quoted || *rest != L';'); rest++) {
      quoted ^= *rest == L'"';
      wide[length] = *rest;
      length += *rest != L'"' && length < TN_PATH_MAX - 1;
    }
    wide[length] = L'\0';
    if (tn__narrow(wide, folder) && tn__path_is_absolute(folder) &&
        tn__path_join(path, folder, name) && tn__path_widen(path, wide) &&
        !(GetFileAttributesW(wide) & FILE_ATTRIBUTE_DIRECTORY)) {
      return true;
    }
  }
  return tn__failed_with(ERROR_FILE_NOT_FOUND);
}

/* As the C library takes it apart: backslashes are doubled where they come before a quote. */
static char *add_argument(char *line, const char *argument) {
  size_t at = strlen(line), backslashes = 0;
  line = reallocate(line, at + 2 * strlen(argument) + 4, 1);
  bool quoted = !*argument || strpbrk(argument, " \t\n\v\"");
  line[at] = ' ';
  at += at > 0;
  line[at] = '"';
  at += quoted;
  for (;; argument++) {
    size_t more = *argument == '"' ? backslashes + 1 : quoted && !*argument ? backslashes : 0;
    memset(line + at, '\\', more);
    at += more;
    if (!*argument) {
      break;
    }
    backslashes = *argument == '\\' ? backslashes + 1 : 0;
    line[at++] = *argument;
  }
  line[at] = '"';
  line[at + quoted] = '\0';
  return line;
}

static HANDLE inheritable(HANDLE handle) {
  HANDLE self = GetCurrentProcess(), copy = NULL;
  DuplicateHandle(self, handle, self, &copy, 0, TRUE, DUPLICATE_SAME_ACCESS);
  return copy;
}

outcome start_and_wait(const char *program, const wchar_t *line, const char *folder, HANDLE input,
                       shown show) {
  wchar_t wide_program[TN_PATH_MAX], wide_folder[TN_PATH_MAX];
  if (!tn__path_for_library(program, wide_program) || (folder && !tn__widen(folder, wide_folder))) {
    return NOT_STARTED;
  }
  HANDLE nowhere = CreateFileW(L"NUL", GENERIC_WRITE, TN_SHARE_ALL, NULL, OPEN_EXISTING, 0, NULL);
  HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
  STARTUPINFOW start = {.cb = sizeof start,
                        .dwFlags = STARTF_USESTDHANDLES,
                        .hStdInput = inheritable(input ? input : GetStdHandle(STD_INPUT_HANDLE)),
                        .hStdOutput = inheritable(show == SHOW_ALL ? errors : nowhere),
                        .hStdError = inheritable(show == SHOW_NOTHING ? nowhere : errors)};
  PROCESS_INFORMATION child;
  wchar_t *writable = allocate(wcslen(line) + 1, sizeof *line);
  memcpy(writable, line, wcslen(line) * sizeof *line);
  bool started = tn__checked(CreateProcessW(wide_program, writable, NULL, NULL, TRUE, 0, NULL,
                                            folder ? wide_folder : NULL, &start, &child));
  free(writable);
  const HANDLE streams[] = {start.hStdInput, start.hStdOutput, start.hStdError, nowhere};
  for (size_t i = 0; i < COUNT(streams); i++) {
    CloseHandle(streams[i]);
  }
  if (!started) {
    return NOT_STARTED;
  }
  DWORD status = 1;
  WaitForSingleObject(child.hProcess, INFINITE);
  GetExitCodeProcess(child.hProcess, &status);
  CloseHandle(child.hThread);
  CloseHandle(child.hProcess);
  return status == 0 ? SUCCEEDED : FAILED;
}

/* Only an .exe is started, since cmd.exe would read a meaning into a script's arguments. */
outcome run_program(const char *const *arguments, shown show) {
  char program[TN_PATH_MAX];
  if (!find_on_path(arguments[0], program)) {
    return NOT_STARTED;
  }
  char *line = add_argument(allocate(1, 1), program);
  while (*++arguments) {
    line = add_argument(line, *arguments);
  }
  wchar_t wide[TN_PATH_MAX];
  outcome result =
      tn__widen(line, wide) ? start_and_wait(program, wide, NULL, NULL, show) : NOT_STARTED;
  free(line);
  return result;
}

const char unpacker_place[] = "in System32, where Windows has had it since 2018";

/* The system's own, since Git's reads no zip. It gets no name as an argument, of which it would
 * lose the letters that the user's code page lacks. */
outcome run_unpacker(FILE *archive, bool is_zip, const char *folder, const char **tool) {
  (void)is_zip;
  wchar_t wide[MAX_PATH] = L"";
  char system[TN_PATH_MAX], tar[TN_PATH_MAX];
  *tool = "tar.exe";
  GetSystemDirectoryW(wide, MAX_PATH);
  return tn__narrow(wide, system) && tn__path_join(tar, system, *tool)
             ? start_and_wait(tar, L"tar -xf -", folder,
                              tn__handle(_get_osfhandle(_fileno(archive))), SHOW_ALL)
             : NOT_STARTED;
}

/* -I keeps the working directory out of Python's imports. The Store's stand-in for Python opens
 * nothing when it has arguments, and fails. */
const char *const pip_commands[3][5] = {
    {"pip.exe"}, {"python.exe", "-I", "-m", "pip"}, {"py.exe", "-I", "-m", "pip"}};

/* What npm.cmd would run. */
const char *const *npm_command(void) {
  static char script[TN_PATH_MAX];
  static const char *const by_node[] = {"node.exe", script, NULL};
  static const char *const shim[] = {"npm.exe", NULL};
  return find_on_path("node_modules/npm/bin/npm-cli.js", script) ? by_node : shim;
}
