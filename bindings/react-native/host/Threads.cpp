// What Nitro and react-native-worklets take from Android: a log, and the main thread.
#include <pthread.h>
#include <worklets/NativeModules/WorkletsModuleProxy.h>
#include <worklets/Tools/PlatformLogger.h>

#include <NitroModules/NitroLogger.hpp>
#include <NitroModules/ThreadUtils.hpp>
#include <cstdio>
#include <thread>

#include "Host.hpp"
#include "Loop.hpp"

namespace host {
namespace {

thread_local bool onUiThread = false;

void postToUi(Loop::Job job) {
  static Loop *const loop = [] {
    auto *made = new Loop;
    std::thread([made] {
      onUiThread = true;
      for (;;) {
        if (Loop::Job next = made->take(std::chrono::hours(1))) {
          next();
        }
      }
    }).detach();
    return made;
  }();
  loop->post(std::move(job));
}

struct UiScheduler : worklets::UIScheduler {
  void scheduleOnUI(std::function<void()> job) override { postToUi(std::move(job)); }

  bool queryIsOnUIThread() const override { return onUiThread; }
};

// Hands Nitro's promises and callbacks to a runtime other than React Native's.
struct PostingDispatcher : margelo::nitro::Dispatcher {
  explicit PostingDispatcher(std::function<void(Loop::Job)> post) : post(std::move(post)) {}

  void runAsync(std::function<void()> &&job) override { post(std::move(job)); }

  void runSync(std::function<void()> && /*job*/) override {
    throw std::runtime_error("Synchronous calls into JavaScript are not supported.");
  }

  std::function<void(Loop::Job)> post;
};

// As VisionCamera does for the runtime of its frame processors.
void addDispatcher(const std::shared_ptr<worklets::WorkletRuntime> &target) {
  auto dispatcher = std::make_shared<PostingDispatcher>([weak = std::weak_ptr(target)](auto job) {
    if (auto alive = weak.lock()) {
      alive->schedule([job = std::move(job)](jsi::Runtime &) { job(); });
    }
  });
  target->runSync([&](jsi::Runtime &runtime) {
    margelo::nitro::Dispatcher::installRuntimeGlobalDispatcher(runtime, dispatcher);
  });
}

struct WorkletsModule {
  ~WorkletsModule() { status->setDead(); }

  std::shared_ptr<worklets::WorkletsModuleProxy> proxy;
  std::shared_ptr<worklets::RNRuntimeStatus> status = std::make_shared<worklets::RNRuntimeStatus>();
};

}  // namespace

std::shared_ptr<void> defineWorklets(jsi::Runtime &runtime, const jsi::Object &native,
                                     const std::shared_ptr<facebook::react::CallInvoker> &invoker) {
  using namespace worklets;
  auto owner = std::make_shared<WorkletsModule>();
  define(runtime, native, "installWorklets", [module = owner.get(), invoker](const Call &call) {
    auto onThisThread = [id = std::this_thread::get_id()] {
      return id == std::this_thread::get_id();
    };
    RuntimeBindings bindings{.requestAnimationFrame = [](const auto &) {}};  // there is no screen
    module->proxy = std::make_shared<WorkletsModuleProxy>(
        std::make_shared<JSScheduler>(call.runtime, invoker, onThisThread),
        std::make_shared<UiScheduler>(), std::make_shared<RuntimeBindings>(bindings),
        module->status);
    module->proxy->attachToRNRuntime(call.runtime, BundleModeConfig{.enabled = false});
    return true;
  });
  define(runtime, native, "startWorklets", [module = owner.get()](const Call &) {
    module->proxy->start();
    return true;
  });
  define(runtime, native, "addDispatcher", [](const Call &call) {
    addDispatcher(extractWorkletRuntime(call.runtime, call[0]));
    return jsi::Value();
  });
  return owner;
}

}  // namespace host

namespace margelo::nitro {

void Logger::nativeLog(LogLevel /*level*/, const char *tag, const std::string &string) {
  std::fprintf(stderr, "%s: %s\n", tag, string.c_str());
}

std::string ThreadUtils::getThreadName() {
  char name[16] = "";
  pthread_getname_np(pthread_self(), name, sizeof name);
  return name;
}

void ThreadUtils::setThreadName(const std::string &name) {
  pthread_setname_np(pthread_self(), name.substr(0, 15).c_str());
}

bool ThreadUtils::isUIThread() { return host::onUiThread; }

std::shared_ptr<Dispatcher> ThreadUtils::createUIThreadDispatcher() {
  return std::make_shared<host::PostingDispatcher>(host::postToUi);
}

}  // namespace margelo::nitro

void worklets::PlatformLogger::log(const std::string &str) {
  std::fprintf(stderr, "%s\n", str.c_str());
}
