// The object that lib/ asks Nitro for. It loads models, and stands for all of them. Its arguments
// have been checked there, and lib/native.d.ts describes them.
#include <NitroModules/HybridObjectRegistry.hpp>
#include <deque>

#include "Platform.hpp"
#include "TfliteModel.hpp"

namespace tenure {
namespace {

// Runs a function of the platform's, and gives its failure a code.
template <typename Function>
auto ask(jsi::Runtime &runtime, tn_status failure, Function function) {
  try {
    return function();
  } catch (const std::exception &error) {
    fail(runtime, failure, error.what());
  }
}

// Zero, the core's word for the default, for undefined.
double toAmount(jsi::Runtime &runtime, const jsi::Value &given, tn_amount_kind kind,
                const char *name) {
  double amount = 0;
  if (!given.isUndefined()) {
    check(runtime, tn_amount, kind, name, given.asNumber(), &amount);
  }
  return amount;
}

// Reads a load's request, and owns the text that it hands out.
class Request {
 public:
  Request(jsi::Runtime &runtime, const jsi::Value &fields)
      : runtime_(runtime), fields_(fields.asObject(runtime)) {}

  jsi::Value operator[](const char *key) { return fields_.getProperty(runtime_, key); }
  const char *text(const char *key) { return keep((*this)[key], key); }
  template <typename Number>
  Number number(const char *key) {
    return static_cast<Number>((*this)[key].asNumber());
  }
  uint64_t amount(const char *key, tn_amount_kind kind) {
    return static_cast<uint64_t>(toAmount(runtime_, (*this)[key], kind, key));
  }
  std::vector<const char *> texts(const char *key) {
    std::vector<const char *> texts;
    if (jsi::Value list = (*this)[key]; list.isObject()) {
      jsi::Array array = list.getObject(runtime_).asArray(runtime_);
      for (size_t i = 0; i < array.size(runtime_); i++) {
        texts.push_back(keep(array.getValueAtIndex(runtime_, i), key));
      }
    }
    return texts;
  }
  // They come as two names each.
  std::vector<Delegate> asked() {
    std::vector<const char *> names = texts("asked");
    std::vector<Delegate> delegates;
    for (size_t i = 0; i + 1 < names.size(); i += 2) {
      delegates.push_back({names[i], names[i + 1]});
    }
    return delegates;
  }

 private:
  const char *keep(const jsi::Value &value, const char *name) {
    return value.isUndefined() ? nullptr
                               : kept_.emplace_back(toText(runtime_, value, name)).c_str();
  }

  jsi::Runtime &runtime_;
  jsi::Object fields_;
  std::deque<std::string> kept_;
};

void startLoad(jsi::Runtime &runtime, Request request, Job &job) {
  [[maybe_unused]] static const bool registered = ask(runtime, TN_NO_ENGINE, [] {
    platform::registerEngine();
    return true;
  });
  std::vector<tn_delegate> delegates;
  for (const char *name : request.texts("delegates")) {
    delegates.push_back({.name = name});
  }
  std::vector<const char *> words = request.texts("settings");
  std::vector<tn_setting> settings;
  for (size_t i = 0; i + 1 < words.size(); i += 2) {
    settings.push_back({words[i], words[i + 1]});
  }
  tn_load_options options{
      .size = sizeof options,
      .path = request.text("path"),
      .folder = request.text("folder"),
      .name = request.text("name"),
      .engine = request.text("engine"),
      .engine_library = request.text("engineLibrary"),
      .delegates = delegates.data(),
      .delegate_count = delegates.size(),
      .settings = settings.data(),
      .setting_count = settings.size(),
      .threads = static_cast<uint32_t>(request.amount("threads", TN_AMOUNT_THREADS)),
      .order = TN_ORDER_GRAPH,
      .flags = request.number<uint32_t>("flags"),
      .memory_cap = request.amount("memoryCap", TN_AMOUNT_BYTES),
      .cache = static_cast<tn_cache>(request.number<int>("cache")),
      .cache_folder = request.text("cacheFolder"),
      .token = job.cancellable(request["signal"])};
  check(runtime, tn_duration, "idleTimeout", request.number<double>("idleTimeout"),
        &options.idle_ms);
  std::string cacheFolder;
  if (options.cache == TN_CACHE_ON) {
    cacheFolder = ask(runtime, TN_NOT_FOUND, platform::cacheFolder);
    options.cache_folder = cacheFolder.c_str();
  }
  std::shared_ptr<void> opened;
  if (const char *uri = request.text("resource")) {
    options.name = options.name ? options.name : uri;
    opened = ask(runtime, TN_NOT_FOUND, [&] { return platform::openResource(uri, options); });
  } else if (jsi::Value given = request["buffer"]; given.isObject()) {
    jsi::ArrayBuffer buffer = given.getObject(runtime).getArrayBuffer(runtime);
    options.bytes.bytes = request.number<size_t>("length");
    options.bytes.data = options.bytes.bytes > 0
                             ? buffer.data(runtime) + request.number<size_t>("offset")
                             : static_cast<const void *>("");
  }
  job.submit(
      [&](auto... rest) { return tn_model_submit_load(&options, rest...); },
      [&runtime, asked = request.asked()](Outcome &outcome) {
        return std::make_shared<TfliteModel>(std::move(outcome.model), asked)->toObject(runtime);
      },
      true);
}

class Module final : public Steerable {
 public:
  Module() : Steerable("Tenure", TN_ALL_MODELS) {}

 private:
  void loadHybridMethods() override {
    Steerable::loadHybridMethods();
    registerHybrids(this, [](Prototype &prototype) {
      prototype.registerRawHybridMethod("dispose", 0, &Module::raw<keep>);
      prototype.registerRawHybridMethod("connect", 1, &Module::raw<connect>);
      prototype.registerRawHybridMethod("load", 1, &Module::raw<load>);
      prototype.registerRawHybridMethod("attach", 1, &Module::raw<attach>);
      prototype.registerRawHybridMethod("metrics", 0, &Module::raw<metrics>);
      prototype.registerRawHybridMethod("setBudget", 2, &Module::raw<setBudget>);
      prototype.registerRawHybridMethod("setIdleTrim", 1, &Module::raw<setIdleTrim>);
      checkReceivers(prototype);
    });
  }

  template <jsi::Value (*Function)(const Call &)>
  jsi::Value raw(jsi::Runtime &runtime, const jsi::Value &self, const jsi::Value *arguments,
                 size_t count) {
    return Function({runtime, self, arguments, count});
  }

  // Apps hold this object as `allModels`, and Nitro's own dispose would make the next load crash.
  static jsi::Value keep(const Call &call) {
    refuse(call.runtime, "allModels cannot be disposed. Dispose each model.");
  }

  static jsi::Value connect(const Call &call) {
    Realm::of(call.runtime).errorClass = jsi::Value(call.runtime, call[0]);
    return {};
  }

  static jsi::Value load(const Call &call) {
    return Job::promise(call, [&](Job &job) {
      startLoad(call.runtime, {call.runtime, call[0]}, job);
    });
  }

  static jsi::Value attach(const Call &call) {
    Request request(call.runtime, call[0]);
    OwnedModel model = TfliteModel::attach(call.runtime, request.text("token"));
    return std::make_shared<TfliteModel>(std::move(model), request.asked())->toObject(call.runtime);
  }

  static jsi::Value metrics(const Call &call) {
    char *text = nullptr;
    check(call.runtime, tn_metrics, &text);
    std::unique_ptr<char, decltype(&tn_free)> owned(text, tn_free);
    return makeText(call.runtime, text);
  }

  static jsi::Value setBudget(const Call &call) {
    double bytes = toAmount(call.runtime, call[0], TN_AMOUNT_BYTES, "The budget");
    double share = toAmount(call.runtime, call[1], TN_AMOUNT_SHARE, "share");
    check(call.runtime, tn_set_budget, static_cast<uint64_t>(bytes), share);
    return {};
  }

  static jsi::Value setIdleTrim(const Call &call) {
    uint64_t milliseconds = 0;
    check(call.runtime, tn_duration, "The idle time", call[0].asNumber(), &milliseconds);
    tn_set_idle_trim(milliseconds);
    return {};
  }
};

}  // namespace

void registerModule() {
  margelo::nitro::HybridObjectRegistry::registerHybridObjectConstructor(
      "Tenure", [] { return std::make_shared<Module>(); });
}

}  // namespace tenure
