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

// An open part of a file.
struct Extent {
  Extent(const std::string &path, size_t offset, size_t length)
      : descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)), offset(offset), length(length) {
    if (descriptor < 0) {
      throw std::system_error(errno, std::generic_category(), path);
    }
  }
  Extent(const Extent &) = delete;
  ~Extent() { close(descriptor); }

  int descriptor;
  size_t offset, length;
};

// The resources lie in one file, on no page boundary, as in an APK. See tools/bundle.js.
std::shared_ptr<Extent> findResource(const std::string &name) {
  std::string index = "\n" + readFile(appFolder + "/resources.txt");
  size_t line = index.find("\n" + name + "\t");
  if (line == std::string::npos) {
    throw std::runtime_error("The app has no resource named \"" + name + "\".");
  }
  char *rest = &index[line + name.size() + 2];
  size_t offset = std::strtoul(rest, &rest, 10);
  size_t length = std::strtoul(rest, nullptr, 10);
  return std::make_shared<Extent>(appFolder + "/resources.bin", offset, length);
}

std::shared_ptr<ArrayBuffer> readAsset(const std::string &uri) {
  std::string path = uri.starts_with("file://") ? uri.substr(7) : "";
  auto extent = path.empty() ? findResource(uri)
                             : std::make_shared<Extent>(path, 0, std::filesystem::file_size(path));
  auto bytes = ArrayBuffer::allocate(extent->length);
  if (pread(extent->descriptor, bytes->data(), extent->length,
            static_cast<off_t>(extent->offset)) != static_cast<ssize_t>(extent->length)) {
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
  auto bytes = host::readAsset(uri);
  new auto(bytes);
  options.bytes.data = bytes->data();
  options.bytes.bytes = bytes->size();
  return bytes;
}

}  // namespace tenure::platform
