// hermes_host FOLDER: runs the app that tools/bundle.js left there, as React Native's instance
// would.
#include <hermes/hermes.h>
#include <unistd.h>

#include <NitroModules/CallInvokerDispatcher.hpp>
#include <NitroModules/InstallNitro.hpp>
#include <cstdio>
#include <ctime>
#include <optional>

#include "../cpp/Platform.hpp"
#include "Host.hpp"
#include "Loop.hpp"

namespace host {
namespace {

using facebook::react::CallFunc;
using Milliseconds = std::chrono::duration<double, std::milli>;

// Others may hold it for longer than the runtime lasts, but by then its loop is closed.
struct Invoker : facebook::react::CallInvoker {
  explicit Invoker(jsi::Runtime &runtime) : runtime(runtime) {}

  // NOLINTNEXTLINE(bugprone-exception-escape): React Native declares it so
  void invokeAsync(CallFunc &&function) noexcept override {
    loop.post([this, function = std::move(function)] { function(runtime); });
  }

  void invokeSync(CallFunc && /*function*/) override {
    throw std::runtime_error("Synchronous calls into JavaScript are not supported.");
  }

  jsi::Runtime &runtime;
  Loop loop;
};

// An app never says that it has ended, and nothing counts the native work that it waits for. So
// one with no timer left is over once the whole process has been still for a second.
Loop::Job takeUnlessStill(Loop &loop) {
  for (;;) {
    std::clock_t before = std::clock();
    Loop::Job job = loop.take(Milliseconds(1000));
    if (job || std::clock() - before < CLOCKS_PER_SEC / 500) {
      return job;
    }
  }
}

// Runs the app in a new runtime, and tears that down. Returns what reload() was given, if the app
// called it.
std::optional<std::string> runApp(const std::shared_ptr<const jsi::Buffer> &bundle,
                                  const std::optional<std::string> &carried) {
  auto owner = facebook::hermes::makeHermesRuntime(
      ::hermes::vm::RuntimeConfig::Builder().withMicrotaskQueue(true).build());
  jsi::Runtime &runtime = *owner;
  auto invoker = std::make_shared<Invoker>(runtime);
  margelo::nitro::install(runtime,
                          std::make_shared<margelo::nitro::CallInvokerDispatcher>(invoker));

  std::optional<std::string> reload;
  bool finished = false;
  jsi::Object native(runtime);
  runtime.global().setProperty(runtime, "__host", native);
  defineSystem(runtime, native);
  std::shared_ptr<void> worklets = defineWorklets(runtime, native, invoker);
  if (carried) {
    native.setProperty(runtime, "carried", *carried);
  }
  define(runtime, native, "reload", [&](const Call &call) {
    reload = call.text(0);
    return jsi::Value();
  });
  define(runtime, native, "finish", [&](const Call &) {
    finished = true;
    return jsi::Value();
  });
  define(runtime, native, "queueMicrotask", [](const Call &call) {
    call.runtime.queueMicrotask(call[0].asObject(call.runtime).asFunction(call.runtime));
    return jsi::Value();
  });

  // An error's value must not outlive the runtime, so it is caught here.
  try {
    runtime.evaluateJavaScript(bundle, "app");
    jsi::Function runDueTimer = native.getPropertyAsFunction(runtime, "runDueTimer");
    jsi::Function untilNextTimer = native.getPropertyAsFunction(runtime, "untilNextTimer");
    for (runtime.drainMicrotasks(); !reload; runtime.drainMicrotasks()) {
      jsi::Value wait = untilNextTimer.call(runtime);
      Loop::Job job = wait.isNumber() ? invoker->loop.take(Milliseconds(wait.getNumber()))
                      : finished      ? nullptr
                                      : takeUnlessStill(invoker->loop);
      if (job) {
        job();
        runtime.drainMicrotasks();
      } else if (!wait.isNumber()) {
        break;
      }
      runDueTimer.call(runtime);
    }
  } catch (const std::exception &error) {
    std::fprintf(stderr, "Uncaught: %s\n", error.what());
    _exit(1);
  }
  worklets.reset();
  invoker->loop.close();
  return reload;
}

}  // namespace
}  // namespace host

int main(int count, char **arguments) try {
  if (count != 2) {
    throw std::invalid_argument("usage: hermes_host FOLDER");
  }
  std::string folder = arguments[1];
  host::setAppFolder(folder);
  tenure::registerModule();
  auto bundle = std::make_shared<facebook::jsi::StringBuffer>(host::readFile(folder + "/app.hbc"));
  std::optional<std::string> carried;
  do {
    carried = host::runApp(bundle, carried);
  } while (carried);
  _exit(0);  // as on Android, which runs no static destructor
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
