// The model that JavaScript holds. All of it is native, since a worklet's runtime that captures or
// unboxes it has run none of the package's JavaScript. Any runtime may call it at any time.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "Steerable.hpp"

namespace tenure {

// A delegate that the app asked for, and the core's name for it.
struct Delegate {
  std::string asked, name;
};

class TfliteModel final : public Steerable {
 public:
  TfliteModel(OwnedModel model, std::vector<Delegate> delegates);

  // A new hold on the model that a token names.
  static OwnedModel attach(jsi::Runtime &runtime, const std::string &token);

  void dispose() override { tn_model_dispose(model_, 0); }

 private:
  void loadHybridMethods() override;

  template <jsi::Value (TfliteModel::*Method)(const Call &)>
  jsi::Value raw(jsi::Runtime &runtime, const jsi::Value &self, const jsi::Value *arguments,
                 size_t count) {
    return (this->*Method)({runtime, self, arguments, count});
  }

  // Follows a reload made on any thread, and throws once the model is disposed.
  std::shared_ptr<const tn_info> info(jsi::Runtime &runtime);
  void ran(const Call &call);

  jsi::Value runSync(const Call &call);
  jsi::Value run(const Call &call);
  jsi::Value byName(const Call &call);
  jsi::Value readPacked(const Call &call);
  jsi::Value inputs(const Call &call);
  jsi::Value outputs(const Call &call);
  jsi::Value signatures(const Call &call);
  jsi::Value delegates(const Call &call);
  jsi::Value packedFiles(const Call &call);
  jsi::Value threads(const Call &call);
  jsi::Value prepared(const Call &call);
  jsi::Value unprepared(const Call &call);
  bool disposed() { return tn_model_version(model_) == 0; }
  std::string token();

  const OwnedModel hold_;
  const std::vector<Delegate> delegates_;
  std::atomic<uint32_t> runs_ = 0;
  std::mutex mutex_;  // for the two below
  uint64_t version_ = 0;
  std::shared_ptr<const tn_info> info_;
};

}  // namespace tenure
