#include "../cpp/Platform.hpp"

#include <cstdlib>
#include <cstring>
#include <stdexcept>

// TFLite is a static library here. The linker keeps only what is named, and a stripped app has no
// names for dlsym, so these are the core's way to it. They are in the pods' version 2.17.
#define TENURE_TFLITE_SYMBOLS(X)                \
  X(TfLiteVersion)                              \
  X(TfLiteModelCreate)                          \
  X(TfLiteModelDelete)                          \
  X(TfLiteInterpreterOptionsCreate)             \
  X(TfLiteInterpreterOptionsDelete)             \
  X(TfLiteInterpreterOptionsSetNumThreads)      \
  X(TfLiteInterpreterOptionsSetErrorReporter)   \
  X(TfLiteInterpreterOptionsEnableCancellation) \
  X(TfLiteInterpreterCreate)                    \
  X(TfLiteInterpreterDelete)                    \
  X(TfLiteInterpreterGetInputTensor)            \
  X(TfLiteInterpreterGetOutputTensor)           \
  X(TfLiteInterpreterResizeInputTensor)         \
  X(TfLiteInterpreterCancel)                    \
  X(TfLiteInterpreterGetSignatureRunner)        \
  X(TfLiteSignatureRunnerDelete)                \
  X(TfLiteSignatureRunnerGetInputTensor)        \
  X(TfLiteSignatureRunnerGetOutputTensor)       \
  X(TfLiteSignatureRunnerResizeInputTensor)     \
  X(TfLiteXNNPackDelegateOptionsDefault)        \
  X(TfLiteXNNPackDelegateCreate)                \
  X(TfLiteXNNPackDelegateDelete)                \
  X(TfLiteXNNPackDelegateGetThreadPool)         \
  X(TfLiteCoreMlDelegateCreate)                 \
  X(TfLiteCoreMlDelegateDelete)                 \
  X(TFLGpuDelegateCreate)                       \
  X(TFLGpuDelegateDelete)

// Only their addresses are taken. The core knows their types.
#define TENURE_DECLARE(name) extern "C" void name();
TENURE_TFLITE_SYMBOLS(TENURE_DECLARE)

// These reach Metal and Core ML, which leave objects for an autorelease pool. Each gives a status.
#define TENURE_POOLED_SYMBOLS(X)                              \
  X(TfLiteInterpreterModifyGraphWithDelegate, void *, void *) \
  X(TfLiteInterpreterAllocateTensors, void *)                 \
  X(TfLiteInterpreterInvoke, void *)                          \
  X(TfLiteSignatureRunnerAllocateTensors, void *)             \
  X(TfLiteSignatureRunnerInvoke, void *)

#define TENURE_DECLARE_POOLED(name, ...) extern "C" int name(__VA_ARGS__);
TENURE_POOLED_SYMBOLS(TENURE_DECLARE_POOLED)

extern "C" void *objc_autoreleasePoolPush();
extern "C" void objc_autoreleasePoolPop(void *pool);

namespace tenure::platform {
namespace {

// The core's threads have no pool, and so would keep every frame's objects until they end.
template <auto call, typename... Parameters>
int inPool(Parameters... arguments) {
  void *pool = objc_autoreleasePoolPush();
  int status = call(arguments...);
  objc_autoreleasePoolPop(pool);
  return status;
}

void *find(void * /*context*/, const char *symbol) {
#define TENURE_ENTRY(name) {#name, reinterpret_cast<void *>(name)},
#define TENURE_POOLED_ENTRY(name, ...) {#name, reinterpret_cast<void *>(inPool<name, __VA_ARGS__>)},
  static const struct {
    const char *name;
    void *address;
  } linked[] = {TENURE_TFLITE_SYMBOLS(TENURE_ENTRY) TENURE_POOLED_SYMBOLS(TENURE_POOLED_ENTRY)};
  for (const auto &entry : linked) {
    if (std::strcmp(entry.name, symbol) == 0) {
      return entry.address;
    }
  }
  return nullptr;
}

}  // namespace

void registerEngine() {
  tn_error error;
  if (tn_engine_register("tflite", find, nullptr, &error) != TN_OK) {
    throw std::runtime_error(error.message);
  }
}

std::string cacheFolder() {
  const char *container = std::getenv("HOME");
  if (!container) {
    throw std::runtime_error("HOME is unset, so the app's folder for caches cannot be found.");
  }
  return std::string(container) + "/Library/Caches/tenure";
}

// A require()d model is a file in the app's bundle, and comes as a file: URL.
std::shared_ptr<void> openResource(const std::string &uri, tn_load_options & /*options*/) {
  throw std::runtime_error("Cannot open \"" + uri +
                           "\". Give a require()d model, an absolute path, or a file, http or "
                           "https URL.");
}

}  // namespace tenure::platform
