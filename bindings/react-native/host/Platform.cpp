// What android/ is to a phone, for our module and for react-native-fast-tflite.
#include "../cpp/Platform.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <NitroModules/ArrayBuffer.hpp>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "Host.hpp"

namespace host {
namespace {

using margelo::nitro::ArrayBuffer;

std::string appFolder;

const char *setting(const char *name) {
  const char *value = std::getenv(name);
  if (!value) {
    throw std::runtime_error(std::string("The host needs ") + name + ". Start it with `dev run`.");
  }
  return value;
}

void *openLibrary(const char *name, int flags) {
  void *library = dlopen(name, flags);
  if (!library) {
    throw std::runtime_error(dlerror());
  }
  return library;
}

// Both modules share one TFLite, as they would in an app.
void *openTflite() { return openLibrary(setting("HOST_TFLITE"), RTLD_NOW | RTLD_GLOBAL); }

std::shared_ptr<tn_range> openRange(const std::string &path, uint64_t offset, uint64_t bytes) {
  int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    throw std::system_error(errno, std::generic_category(), path);
  }
  return {new tn_range{descriptor, offset, bytes}, [descriptor](tn_range *range) {
            close(descriptor);
            delete range;
          }};
}

// The resources lie in one file, on no page boundary, as in an APK. See tools/bundle.js.
std::shared_ptr<tn_range> findResource(const std::string &name) {
  std::string index = "\n" + readFile(appFolder + "/resources.txt");
  size_t line = index.find("\n" + name + "\t");
  if (line == std::string::npos) {
    throw std::runtime_error("The app has no resource named \"" + name + "\".");
  }
  char *rest = &index[line + name.size() + 2];
  size_t offset = std::strtoul(rest, &rest, 10);
  size_t length = std::strtoul(rest, nullptr, 10);
  return openRange(appFolder + "/resources.bin", offset, length);
}

// For the peer.
std::shared_ptr<ArrayBuffer> readAsset(const std::string &uri) {
  std::string path = uri.starts_with("file://") ? uri.substr(7) : "";
  auto range =
      path.empty() ? findResource(uri) : openRange(path, 0, std::filesystem::file_size(path));
  auto bytes = ArrayBuffer::allocate(range->bytes);
  if (pread(static_cast<int>(range->descriptor), bytes->data(), range->bytes,
            static_cast<off_t>(range->offset)) != static_cast<ssize_t>(range->bytes)) {
    throw std::runtime_error("Could not read " + uri);
  }
  return bytes;
}

}  // namespace

void setAppFolder(const std::string &folder) { appFolder = folder; }

void installPeer() {
  static const bool once = [] {
    openTflite();
    void *function = dlsym(openLibrary("libpeer.so", RTLD_LAZY), "registerPeer");
    reinterpret_cast<void (*)(decltype(readAsset) *)>(function)(readAsset);
    return true;
  }();
  static_cast<void>(once);
}

}  // namespace host

namespace tenure::platform {

void registerEngine() {
  tn_error error;
  auto find = [](void *library, const char *symbol) { return dlsym(library, symbol); };
  if (tn_engine_register("tflite", find, host::openTflite(), &error) != TN_OK) {
    throw std::runtime_error(error.message);
  }
}

std::string cacheFolder() { return std::string(host::setting("HOST_TEMP")) + "/cache"; }

std::shared_ptr<void> openResource(const std::string &uri, tn_load_options &options) {
  auto range = host::findResource(uri);
  options.range = range.get();
  return range;
}

}  // namespace tenure::platform
