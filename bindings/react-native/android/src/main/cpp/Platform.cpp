#include "Platform.hpp"

#include <dlfcn.h>
#include <fbjni/fbjni.h>
#include <unistd.h>

#include <stdexcept>

namespace jni = facebook::jni;

namespace tenure::platform {
namespace {

struct App : jni::JavaClass<App> {
  static constexpr auto kJavaDescriptor = "Ldev/tenure/App;";
};

void *tflite;
void *gpu;  // null in an app that leaves it out

void *find(void * /*context*/, const char *symbol) {
  void *found = dlsym(tflite, symbol);
  return found || !gpu ? found : dlsym(gpu, symbol);
}

}  // namespace

void registerEngine() {
  tflite = dlopen("libtensorflowlite_jni.so", RTLD_NOW);
  if (!tflite) {
    throw std::runtime_error(std::string("The app lacks TFLite's library: ") + dlerror());
  }
  gpu = dlopen("libtensorflowlite_gpu_jni.so", RTLD_NOW);
  tn_error error;
  if (tn_engine_register("tflite", find, nullptr, &error) != TN_OK) {
    throw std::runtime_error(error.message);
  }
  jni::ThreadScope attached;
  auto app = App::javaClassStatic();
  app->getStaticMethod<void()>("sendMemoryWarnings")(app);
}

std::string cacheFolder() {
  jni::ThreadScope attached;
  auto app = App::javaClassStatic();
  return app->getStaticMethod<jstring()>("cacheFolder")(app)->toStdString();
}

std::shared_ptr<void> openResource(const std::string &uri, tn_load_options &options) {
  std::shared_ptr<tn_range> range(new tn_range{-1, 0, 0}, [](tn_range *opened) {
    close(static_cast<int>(opened->descriptor));
    delete opened;
  });
  jni::ThreadScope attached;
  auto app = App::javaClassStatic();
  jlong numbers[3];
  app->getStaticMethod<jlongArray(jstring)>("open")(app, jni::make_jstring(uri).get())
      ->getRegion(0, 3, numbers);
  *range = {static_cast<intptr_t>(numbers[0]), static_cast<uint64_t>(numbers[1]),
            numbers[2] < 0 ? TN_TO_END : static_cast<uint64_t>(numbers[2])};
  options.range = range.get();
  return range;
}

}  // namespace tenure::platform

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void * /*reserved*/) {
  return jni::initialize(vm, [] {
    // Only this thread is sure to have the app's class loader, which a worklet's may lack.
    tenure::platform::App::javaClassStatic();
    tenure::registerModule();
  });
}
