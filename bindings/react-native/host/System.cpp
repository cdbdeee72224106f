// What tests and benchmarks ask of the system. js/environment.js gives these their names.
#include <jsi/instrumentation.h>
#include <unistd.h>

#include <NitroModules/ArrayBuffer.hpp>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <system_error>
#include <thread>

#include "Host.hpp"

namespace host {
namespace {

using File = std::unique_ptr<FILE, int (*)(FILE *)>;

File openFile(const std::string &path, const char *mode) {
  File file(std::fopen(path.c_str(), mode), std::fclose);
  if (!file) {
    throw std::system_error(errno, std::generic_category(), path);
  }
  return file;
}

// Counted page by page, unlike the figures in /proc/self/status, which lag.
double memoryMiB(const char *field) {
  std::string text = readFile("/proc/self/smaps_rollup");
  return std::strtod(text.c_str() + text.find(field) + std::strlen(field), nullptr) / 1024;
}

}  // namespace

jsi::Value Call::operator[](size_t index) const {
  return index < count ? jsi::Value(runtime, arguments[index]) : jsi::Value();
}

std::string Call::text(size_t index) const {
  return (*this)[index].toString(runtime).utf8(runtime);
}

void define(jsi::Runtime &runtime, const jsi::Object &owner, const char *name,
            std::function<jsi::Value(const Call &)> function) {
  auto call = [function = std::move(function)](jsi::Runtime &caller, const jsi::Value &,
                                               const jsi::Value *arguments, size_t count) {
    return function({caller, arguments, count});
  };
  owner.setProperty(runtime, name,
                    jsi::Function::createFromHostFunction(
                        runtime, jsi::PropNameID::forAscii(runtime, name), 0, std::move(call)));
}

std::string readFile(const std::string &path) {
  File file = openFile(path, "rb");
  std::string bytes;
  char block[4096];
  while (!std::feof(file.get()) && !std::ferror(file.get())) {
    bytes.append(block, std::fread(block, 1, sizeof block, file.get()));
  }
  return bytes;
}

void defineSystem(jsi::Runtime &runtime, const jsi::Object &native) {
  auto add = [&](const char *name, std::function<jsi::Value(const Call &)> function) {
    define(runtime, native, name, std::move(function));
  };
  add("print", [](const Call &call) {
    FILE *stream = call[1].isBool() && call[1].getBool() ? stderr : stdout;
    std::fprintf(stream, "%s\n", call.text(0).c_str());
    std::fflush(stream);
    return jsi::Value();
  });
  add("exit", [](const Call &call) -> jsi::Value { _exit(static_cast<int>(call[0].asNumber())); });
  add("env", [](const Call &call) -> jsi::Value {
    const char *value = std::getenv(call.text(0).c_str());
    return value ? jsi::String::createFromUtf8(call.runtime, value) : jsi::Value();
  });
  add("now", [](const Call &) {
    auto now = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double, std::milli>(now).count();
  });
  add("block", [](const Call &call) {
    std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(call[0].asNumber()));
    return jsi::Value();
  });
  add("gc", [](const Call &call) {
    call.runtime.instrumentation().collectGarbage("asked");
    return jsi::Value();
  });
  add("residentMiB", [](const Call &) { return memoryMiB("\nRss:"); });
  add("privateMiB",
      [](const Call &) { return memoryMiB("\nAnonymous:") + memoryMiB("\nPss_Shmem:"); });

  add("readText", [](const Call &call) {
    return jsi::String::createFromUtf8(call.runtime, readFile(call.text(0)));
  });
  add("readFile", [](const Call &call) {
    std::string bytes = readFile(call.text(0));
    const auto *data = reinterpret_cast<const uint8_t *>(bytes.data());
    return jsi::ArrayBuffer(call.runtime, margelo::nitro::ArrayBuffer::copy(data, bytes.size()));
  });
  add("writeFile", [](const Call &call) {
    jsi::ArrayBuffer bytes = call[1].asObject(call.runtime).getArrayBuffer(call.runtime);
    std::fwrite(bytes.data(call.runtime), 1, bytes.size(call.runtime),
                openFile(call.text(0), "wb").get());
    return jsi::Value();
  });
  add("removeFile", [](const Call &call) { return std::filesystem::remove_all(call.text(0)) > 0; });
  add("listFolder", [](const Call &call) {
    jsi::Array names(call.runtime, 0);
    jsi::Function push = names.getPropertyAsFunction(call.runtime, "push");
    for (const auto &entry : std::filesystem::directory_iterator(call.text(0))) {
      push.callWithThis(call.runtime, names, entry.path().filename().string());
    }
    return names;
  });
  add("installPeer", [](const Call &) {
    installPeer();
    return jsi::Value();
  });
}

}  // namespace host
