/* A DLL's imports name the file that they come from, and Node-API's may be node.exe, libnode.dll or
 * an app of any name. So the addon has its own table of them, and fills it as it is loaded. */
#include "windows_host.h"

#include <windows.h>

/* The linker names any that is used and not here. */
#define IMPORTS(X)                     \
  X(napi_add_env_cleanup_hook)         \
  X(napi_adjust_external_memory)       \
  X(napi_call_function)                \
  X(napi_call_threadsafe_function)     \
  X(napi_close_handle_scope)           \
  X(napi_create_array_with_length)     \
  X(napi_create_arraybuffer)           \
  X(napi_create_bigint_uint64)         \
  X(napi_create_double)                \
  X(napi_create_external)              \
  X(napi_create_function)              \
  X(napi_create_int32)                 \
  X(napi_create_object)                \
  X(napi_create_reference)             \
  X(napi_create_string_utf8)           \
  X(napi_create_threadsafe_function)   \
  X(napi_delete_reference)             \
  X(napi_get_and_clear_last_exception) \
  X(napi_get_array_length)             \
  X(napi_get_boolean)                  \
  X(napi_get_cb_info)                  \
  X(napi_get_element)                  \
  X(napi_get_last_error_info)          \
  X(napi_get_named_property)           \
  X(napi_get_null)                     \
  X(napi_get_reference_value)          \
  X(napi_get_typedarray_info)          \
  X(napi_get_undefined)                \
  X(napi_get_value_bigint_uint64)      \
  X(napi_get_value_double)             \
  X(napi_get_value_external)           \
  X(napi_get_value_int64)              \
  X(napi_get_value_string_utf8)        \
  X(napi_is_exception_pending)         \
  X(napi_open_handle_scope)            \
  X(napi_ref_threadsafe_function)      \
  X(napi_remove_env_cleanup_hook)      \
  X(napi_set_element)                  \
  X(napi_set_named_property)           \
  X(napi_throw)                        \
  X(napi_throw_error)                  \
  X(napi_typeof)                       \
  X(napi_unref_threadsafe_function)

/* The compiler calls an import through the pointer of this name. */
#define POINTER(name) FARPROC __imp_##name;
IMPORTS(POINTER)

#define ROW(name) {#name, &__imp_##name},
static const struct {
  const char *name;
  FARPROC *pointer;
} TABLE[] = {IMPORTS(ROW)};

static HMODULE pin(const void *address) {
  HMODULE module = NULL;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     address, &module);
  return module;
}

static BOOL CALLBACK fill(INIT_ONCE *once, void *caller, void **unused) {
  (void)once;
  (void)unused;
  HMODULE host = pin(caller);
  for (size_t i = 0; i < sizeof TABLE / sizeof *TABLE; i++) {
    *TABLE[i].pointer = GetProcAddress(host, TABLE[i].name);
    if (!*TABLE[i].pointer) {
      return FALSE;
    }
  }
  return pin(TABLE) != NULL;
}

bool host_join(void *caller) {
  static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
  return InitOnceExecuteOnce(&once, fill, caller, NULL);
}
