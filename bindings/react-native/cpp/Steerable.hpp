// What one model and all models have in common: trim, suspend, resume, and their figures.
#pragma once

#include <NitroModules/HybridObject.hpp>

#include "Job.hpp"

namespace tenure {

using margelo::nitro::Prototype;

class Steerable : public margelo::nitro::HybridObject {
 protected:
  Steerable(const char *name, tn_model model) : HybridObject(name), model_(model) {}

  void loadHybridMethods() override;
  size_t getExternalMemorySize() noexcept override;
  // Tells the collector what the model holds now.
  void reportSize(jsi::Runtime &runtime, const jsi::Value &self);

  // Registers the blocking form of an action under its name, and the other with "Async" after it.
  template <tn_action Action>
  static void addAction(Prototype &prototype, const std::string &name) {
    prototype.registerRawHybridMethod(name, 0, &Steerable::action<Action, false>);
    prototype.registerRawHybridMethod(name + "Async", 0, &Steerable::action<Action, true>);
  }

  // Call it last. A release build of Nitro trusts `this`, so `setTimeout(model.dispose)` would
  // crash.
  static void checkReceivers(Prototype &prototype);

  const tn_model model_;

 private:
  template <tn_action Action, bool Async>
  jsi::Value action(jsi::Runtime &runtime, const jsi::Value &self, const jsi::Value *arguments,
                    size_t count) {
    Call call{runtime, self, arguments, count};
    return Async ? submit(call, Action) : perform(call, Action);
  }
  jsi::Value perform(const Call &call, tn_action action);
  jsi::Value submit(const Call &call, tn_action action);
  jsi::Value isSame(jsi::Runtime &runtime, const jsi::Value &, const jsi::Value *arguments,
                    size_t count);
  jsi::Value memory(jsi::Runtime &runtime, const jsi::Value &, const jsi::Value *, size_t);
  jsi::Value stats(jsi::Runtime &runtime, const jsi::Value &, const jsi::Value *, size_t);
};

}  // namespace tenure
