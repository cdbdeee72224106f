#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>

#include "os/env.h"
#include "text.h"
#include "windows/start.h"

#define SUBJECT "TENURE_QUESTION" /* the pipe for the answer, a space, and the subject */

static UINT console_page;

/* The console outlives the command. */
static void restore_console(void) { SetConsoleOutputCP(console_page); }

static BOOL WINAPI on_interrupt(DWORD kind) {
  (void)kind;
  restore_console();
  return FALSE;
}

static bool is_console(DWORD stream) { return GetConsoleMode(GetStdHandle(stream), &(DWORD){0}); }

static char *narrowed(const wchar_t *wide) {
  int bytes = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
  char *text = allocate((size_t)bytes, 1);
  WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, bytes, NULL, NULL);
  return text;
}

int wmain(int argc, wchar_t **wide) {
  /* A library that cannot be loaded is an error, and no dialog. */
  SetErrorMode(SEM_FAILCRITICALERRORS);
  _setmode(_fileno(stdout), _O_BINARY);
  _setmode(_fileno(stderr), _O_BINARY);
  /* A console would get a byte at a time, which is slow, and parts a character's bytes. */
  setvbuf(stdout, NULL, _IOFBF, 1 << 16);
  console_page = GetConsoleOutputCP();
  if (console_page != CP_UTF8 && (is_console(STD_OUTPUT_HANDLE) || is_console(STD_ERROR_HANDLE))) {
    atexit(restore_console);
    SetConsoleCtrlHandler(on_interrupt, TRUE);
    SetConsoleOutputCP(CP_UTF8);
  }
  static char **argv;
  argv = allocate((size_t)argc + 1, sizeof *argv);
  for (int i = 0; i < argc; i++) {
    argv[i] = narrowed(wide[i]);
  }
  int status = command_main(argc, argv);
  fflush(stdout);
  return status;
}

bool own_path(char path[TN_PATH_MAX]) {
  wchar_t wide[TN_PATH_MAX];
  char link[TN_PATH_MAX];
  return tn__checked(GetModuleFileNameW(NULL, wide, TN_PATH_MAX)) && tn__path_narrow(wide, link) &&
         tn__path_resolve(link, path);
}

/* Also on ARM64, where the engine has to be the same kind of code as we are. */
char *system_name(void) { return formatted("Windows for x86_64"); }

bool output_is_terminal(void) { return is_console(STD_OUTPUT_HANDLE); }

void lock_stream(FILE *stream, bool locked) { (locked ? _lock_file : _unlock_file)(stream); }

bool local_time(time_t time, struct tm *local) { return localtime_s(local, &time) == 0; }

bool ask_copy(question *ask, const void *options, const char *subject, bool quietly,
              tn_error *answer) {
  (void)ask, (void)options;
  HANDLE ours, its;
  char program[TN_PATH_MAX];
  wchar_t wide[TN_PATH_MAX];
  if (!own_path(program) || !tn__checked(CreatePipe(&ours, &its, NULL, 2 * sizeof *answer))) {
    return false;
  }
  SetHandleInformation(its, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  char *asked = formatted("%lld %s", (long long)(intptr_t)its, subject);
  bool started = tn__widen(asked, wide) && SetEnvironmentVariableW(L"" SUBJECT, wide) &&
                 start_and_wait(program, GetCommandLineW(), NULL, NULL,
                                quietly ? SHOW_NOTHING : SHOW_ERRORS) != NOT_STARTED;
  SetEnvironmentVariableW(L"" SUBJECT, NULL);
  free(asked);
  /* The copy has ended, but a worker of its own might still hold the pipe. */
  DWORD length = 0;
  PeekNamedPipe(ours, answer->message, sizeof answer->message - 1, &length, NULL, NULL);
  answer->message[length] = '\0';
  CloseHandle(its);
  CloseHandle(ours);
  return started;
}

void answer_if_copy(question *ask, const void *options) {
  const char *asked = tn__env(SUBJECT);
  if (asked) {
    char *subject = NULL;
    HANDLE pipe = tn__handle(strtoll(asked, &subject, 10));
    tn_error answer = {0};
    ask(options, subject + (*subject == ' '), &answer);
    exit(!WriteFile(pipe, answer.message, (DWORD)strlen(answer.message), &(DWORD){0}, NULL));
  }
}
