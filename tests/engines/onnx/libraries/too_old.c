/* All that tenure reads of an ONNX Runtime that is too old for it. The bindings' tests build it. */
#include <stddef.h>
#include <stdint.h>

typedef struct {
  const void *(*get_api)(uint32_t version);
  const char *(*get_version)(void);
} api_base;

static const void *no_api(uint32_t version) {
  (void)version;
  return NULL;
}

static const char *old_version(void) { return "1.17.3"; }

const api_base *OrtGetApiBase(void) {
  static const api_base base = {no_api, old_version};
  return &base;
}
