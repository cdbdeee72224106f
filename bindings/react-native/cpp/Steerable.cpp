#include "Steerable.hpp"

namespace tenure {
namespace {

// What a model costs beyond its figures, so that many small ones are felt too.
constexpr size_t kModelOverhead = 128 << 10;

uint32_t toFlags(jsi::Runtime &runtime, tn_action action, const jsi::Value &options) {
  if (options.isUndefined()) {
    return 0;
  }
  auto flag = [&](const char *key, uint32_t bit) {
    jsi::Value given = options.getObject(runtime).getProperty(runtime, key);
    jsi::Function truthy = runtime.global().getPropertyAsFunction(runtime, "Boolean");
    return truthy.call(runtime, given).asBool() ? bit : 0;
  };
  switch (action) {
    case TN_ACTION_DISPOSE:
      checkKeys(runtime, options, {"cancel"});
      return flag("cancel", TN_DISPOSE_CANCEL);
    case TN_ACTION_SUSPEND:
      checkKeys(runtime, options, {"hold", "dropState"});
      return flag("hold", TN_SUSPEND_HOLD) | flag("dropState", TN_SUSPEND_DROP_STATE);
    case TN_ACTION_RESUME:
      checkKeys(runtime, options, {"lazy"});
      return flag("lazy", TN_RESUME_LAZY);
    default:
      return 0;
  }
}

jsi::Object makeFigure(jsi::Runtime &runtime, tn_figure figure) {
  static constexpr const char *kBases[] = {"counted", "estimated", "measured"};
  return makeObject(runtime, {{"now", static_cast<double>(figure.now)},
                              {"peak", static_cast<double>(figure.peak)},
                              {"basis", makeText(runtime, kBases[figure.basis])}});
}

}  // namespace

void Steerable::loadHybridMethods() {
  HybridObject::loadHybridMethods();
  registerHybrids(this, [](Prototype &prototype) {
    addAction<TN_ACTION_TRIM>(prototype, "trim");
    addAction<TN_ACTION_SUSPEND>(prototype, "suspend");
    addAction<TN_ACTION_RESUME>(prototype, "resume");
    prototype.registerRawHybridMethod("memory", 0, &Steerable::memory);
    prototype.registerRawHybridMethod("stats", 0, &Steerable::stats);
    // These hide Nitro's own, which check nothing.
    prototype.registerRawHybridMethod("equals", 1, &Steerable::isSame);
    prototype.registerHybridMethod("toString", &HybridObject::toString);
    prototype.registerHybridGetter("name", &HybridObject::getName);
    checkReceivers(prototype);
  });
}

void Steerable::checkReceivers(Prototype &prototype) {
  for (const auto *members : {&prototype.getMethods(), &prototype.getGetters()}) {
    for (const auto &[name, member] : *members) {
      auto &function = const_cast<jsi::HostFunctionType &>(member.getHostFunction());
      function = [name = name, unchecked = function](jsi::Runtime &runtime, const jsi::Value &self,
                                                     const jsi::Value *arguments, size_t count) {
        if (!self.isObject() || !self.getObject(runtime).hasNativeState(runtime)) {
          refuse(runtime,
                 "Use " + name + " on the model itself, not detached from it or on a proxy");
        }
        return unchecked(runtime, self, arguments, count);
      };
    }
  }
}

size_t Steerable::getExternalMemorySize() noexcept {
  tn_memory memory{.size = sizeof memory};
  bool alive = model_.id != TN_ALL_MODELS_ID && tn_model_memory(model_, &memory, nullptr) == TN_OK;
  return alive ? kModelOverhead + static_cast<size_t>(memory.total.now) : 0;
}

void Steerable::reportSize(jsi::Runtime &runtime, const jsi::Value &self) {
  self.getObject(runtime).setExternalMemoryPressure(runtime, getExternalMemorySize());
}

jsi::Value Steerable::perform(const Call &call, tn_action action) {
  check(call.runtime, tn_model_act, model_, action, toFlags(call.runtime, action, call[0]));
  reportSize(call.runtime, call.self);
  return {};
}

jsi::Value Steerable::submit(const Call &call, tn_action action) {
  return Job::promise(call, [&](Job &job) {
    uint32_t flags = toFlags(call.runtime, action, call[0]);
    job.submit([&](auto... rest) { return tn_model_submit_action(model_, action, flags, rest...); },
               [this, &job](Outcome &) {
                 reportSize(job.runtime, job.self);
                 return jsi::Value();
               });
  });
}

jsi::Value Steerable::isSame(jsi::Runtime &runtime, const jsi::Value &, const jsi::Value *arguments,
                             size_t count) {
  if (count == 0 || !arguments[0].isObject()) {
    return false;
  }
  jsi::Object other = arguments[0].getObject(runtime);
  return other.hasNativeState(runtime) && other.getNativeState(runtime).get() == this;
}

jsi::Value Steerable::memory(jsi::Runtime &runtime, const jsi::Value &, const jsi::Value *,
                             size_t) {
  static constexpr const char *kStates[] = {"ready", "suspended", "held"};
  tn_memory memory{.size = sizeof memory};
  bool process = model_.id == TN_ALL_MODELS_ID;
  process ? check(runtime, tn_process_memory, &memory)
          : check(runtime, tn_model_memory, model_, &memory);
  return makeObject(
      runtime,
      {{"total", makeFigure(runtime, memory.total)},
       {"weights", makeFigure(runtime, memory.weights)},
       {"scratch", makeFigure(runtime, memory.scratch)},
       {"tensors", makeFigure(runtime, memory.tensors)},
       {"shared", makeFigure(runtime, memory.shared)},
       {"limit", memory.limit ? static_cast<double>(memory.limit) : jsi::Value::null()},
       {process ? "resident" : "state", process ? makeFigure(runtime, memory.resident)
                                                : makeText(runtime, kStates[memory.state])}});
}

jsi::Value Steerable::stats(jsi::Runtime &runtime, const jsi::Value &, const jsi::Value *, size_t) {
  tn_stats stats{.size = sizeof stats};
  model_.id == TN_ALL_MODELS_ID ? check(runtime, tn_process_stats, &stats)
                                : check(runtime, tn_model_stats, model_, &stats);
  return makeObject(runtime, {{"runs", static_cast<double>(stats.runs)},
                              {"failures", static_cast<double>(stats.failures)},
                              {"resumes", static_cast<double>(stats.resumes)},
                              {"sheds", static_cast<double>(stats.sheds)},
                              {"reloads", static_cast<double>(stats.reloads)},
                              {"runningMs", static_cast<double>(stats.running_ns) / 1e6},
                              {"waitingMs", static_cast<double>(stats.waiting_ns) / 1e6}});
}

}  // namespace tenure
