// What the host's files share.
#pragma once

#include <ReactCommon/CallInvoker.h>
#include <jsi/jsi.h>

#include <functional>
#include <memory>
#include <string>

namespace host {

namespace jsi = facebook::jsi;

// ---- System.cpp

// What a function was called with. An argument that is missing is undefined.
struct Call {
  jsi::Runtime &runtime;
  const jsi::Value *arguments;
  size_t count;

  jsi::Value operator[](size_t index) const;
  std::string text(size_t index) const;
};

void define(jsi::Runtime &runtime, const jsi::Object &owner, const char *name,
            std::function<jsi::Value(const Call &)> function);

// Adds files, memory figures and the like to `native`. A worklet may capture any of them.
void defineSystem(jsi::Runtime &runtime, const jsi::Object &native);

std::string readFile(const std::string &path);

// ---- Platform.cpp

// The folder that the bundler filled.
void setAppFolder(const std::string &folder);

// Makes react-native-fast-tflite's objects known to Nitro.
void installPeer();

// ---- Threads.cpp

// Adds to `native` what react-native-worklets' own module has. Dropping the result, on the
// runtime's thread, is that module's invalidate().
std::shared_ptr<void> defineWorklets(jsi::Runtime &runtime, const jsi::Object &native,
                                     const std::shared_ptr<facebook::react::CallInvoker> &invoker);

}  // namespace host
