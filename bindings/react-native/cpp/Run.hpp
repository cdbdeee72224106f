// One call of `run` or `runSync`: JavaScript's buffers as the core's tensors, and back.
#pragma once

#include <optional>
#include <vector>

#include "Job.hpp"

namespace tenure {

// The signature that `key` names. If that is undefined, the first, as in react-native-fast-tflite.
const tn_signature &findSignature(jsi::Runtime &runtime, const tn_info &info,
                                  const jsi::Value &key);

// An ArrayBuffer, or a part of one, that was given for an input or an output.
struct View {
  const tn_spec *spec;  // only until the run has begun
  jsi::ArrayBuffer buffer;
  double offset, length;
  tn_dtype dtype;
  std::optional<std::vector<int64_t>> shape;

  // Ask only once no more JavaScript will run, which could take the buffer's memory away.
  tn_buffer memory(jsi::Runtime &runtime, tn_owner owner) const;
};

class Run {
 public:
  // `info` must outlive the call of `perform` or `submit`.
  Run(const Call &call, const tn_info &info);
  Run(const Run &) = delete;
  ~Run();

  // On this thread, reading and writing the caller's buffers in place.
  jsi::Value perform(tn_model model);
  // On the core's threads, with copies.
  void submit(tn_model model, Job &job);

 private:
  void readOptions(const jsi::Value &given, const tn_info &info);
  void makeTensors(tn_owner owner);

  jsi::Runtime &runtime_;
  Realm &realm_;
  const tn_signature *signature_ = nullptr;
  jsi::Value targets_, signal_;
  std::vector<View> views_;  // the inputs, and then the targets
  std::vector<tn_io> ios_;   // the inputs, and then the outputs; it owns their values
  tn_run run_{};
};

}  // namespace tenure
