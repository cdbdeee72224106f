// A promise for work on the core's threads. Its runtime may be torn down at any moment:
// JavaScript's values stay in the Job, which ends with the runtime, and the core's threads see only
// the Outcome.
#pragma once

#include <functional>
#include <vector>

#include "Values.hpp"

namespace tenure {

// Whatever nobody takes from it is released, on any thread.
struct Outcome {
  tn_status status = TN_OK;
  std::string message;
  OwnedModel model;                 // of a load
  std::vector<OwnedValue> outputs;  // of a run
};

class Job {
 public:
  using Submit = std::function<tn_status(tn_completion, void *, tn_error *)>;
  using Finish = std::function<jsi::Value(Outcome &)>;

  // `start` calls `submit` last. What it throws rejects the promise.
  static jsi::Value promise(const Call &call, const std::function<void(Job &)> &start);

  Job(const Call &call, uint64_t number);
  Job(const Job &) = delete;
  ~Job();

  // A token that is cancelled by `signal`, unless that is undefined, and by the runtime's end.
  tn_token cancellable(const jsi::Value &signal);

  // After a success, `finish` gives the promise its value, on the runtime's thread.
  void submit(const Submit &submit, Finish finish, bool loads = false);

  jsi::Runtime &runtime;
  const jsi::Value self;  // so that a model is not collected in the middle of its work

 private:
  static void complete(void *context, const tn_result *result);
  void settle(const std::function<jsi::Value()> &result);
  void tellSignal(const char *method);

  uint64_t number_;
  jsi::Value resolve_, reject_, signal_, listener_;
  OwnedToken token_;
  Finish finish_;
};

}  // namespace tenure
