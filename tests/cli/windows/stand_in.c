/* Fails as the Store's stand-in for Python does, and leaves a file beside itself to say so. */
#include <windows.h>

int main(void) {
  wchar_t path[MAX_PATH + 8] = L"";
  DWORD length = GetModuleFileNameW(NULL, path, MAX_PATH);
  memcpy(path + length, L".ran", sizeof L".ran");
  CloseHandle(CreateFileW(path, GENERIC_WRITE, 0, NULL, CREATE_ALWAYS, 0, NULL));
  return 9009;
}
