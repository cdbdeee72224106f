#include "TfliteModel.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>

#include "Run.hpp"

namespace tenure {
namespace {

// Scratch memory appears with the first run, and seldom changes much.
constexpr uint32_t kRunsPerReport = 256;

// Ids start again in each process, so that a stored token could otherwise name another model.
const std::string &tokenPrefix() {
  static const std::string prefix =
      "tenure:" + std::to_string(std::chrono::system_clock::now().time_since_epoch().count()) + ":";
  return prefix;
}

// Nitro's own getters replace an error with one of their own, with no code and other words.
void addGetter(Prototype &prototype, const std::string &name,
               margelo::nitro::RawInstanceMethod<TfliteModel> getter) {
  using margelo::nitro::HybridFunction;
  const_cast<std::unordered_map<std::string, HybridFunction> &>(prototype.getGetters())
      .emplace(name, HybridFunction::createRawHybridFunction(name, 0, getter));
}

template <typename Number>
jsi::Array makeNumbers(jsi::Runtime &runtime, const Number *numbers, size_t count) {
  return makeArray(runtime, count,
                   [&](size_t i) { return numbers ? static_cast<double>(numbers[i]) : 0; });
}

size_t rankOf(const tn_spec &spec) { return static_cast<size_t>(std::max(spec.rank, 0)); }

// As react-native-fast-tflite describes it.
jsi::Value makeTensor(jsi::Runtime &runtime, const tn_spec &spec) {
  auto size = [&](size_t i) { return spec.shape[i] < 0 ? 1 : static_cast<double>(spec.shape[i]); };
  const char *type = spec.dtype == TN_DTYPE_UNKNOWN ? "none" : tn_dtype_name(spec.dtype);
  return makeObject(runtime, {{"name", makeText(runtime, spec.tensor_name)},
                              {"dataType", makeText(runtime, type)},
                              {"shape", makeArray(runtime, rankOf(spec), size)}});
}

// A .tflite has only tensors.
jsi::Value makeSpec(jsi::Runtime &runtime, const tn_spec &spec) {
  auto dimName = [&](size_t i) {
    return makeText(runtime, spec.dim_names ? spec.dim_names[i] : "");
  };
  jsi::Value quantization = jsi::Value::null();
  if (spec.scale_count > 0) {
    quantization = makeObject(
        runtime, {{"scales", makeNumbers(runtime, spec.scales, spec.scale_count)},
                  {"zeroPoints", makeNumbers(runtime, spec.zero_points, spec.scale_count)},
                  {"dimension", spec.quantized_dimension}});
  }
  return makeObject(runtime,
                    {{"name", makeText(runtime, spec.name)},
                     {"tensorName", makeText(runtime, spec.tensor_name)},
                     {"type", makeText(runtime, spec.type)},
                     {"kind", makeText(runtime, "tensor")},
                     {"dtype", makeText(runtime, tn_dtype_name(spec.dtype))},
                     {"shape", spec.rank < 0 ? jsi::Value::null()
                                             : makeNumbers(runtime, spec.shape, rankOf(spec))},
                     {"dimNames", makeArray(runtime, rankOf(spec), dimName)},
                     {"optional", spec.optional},
                     {"quantization", std::move(quantization)},
                     {"item", nullptr}});
}

jsi::Array makeEach(jsi::Runtime &runtime, const tn_spec *const *specs, size_t count,
                    jsi::Value (*make)(jsi::Runtime &, const tn_spec &)) {
  return makeArray(runtime, count, [&](size_t i) { return make(runtime, *specs[i]); });
}

}  // namespace

TfliteModel::TfliteModel(OwnedModel model, std::vector<Delegate> delegates)
    : Steerable("TfliteModel", model.get()),
      hold_(std::move(model)),
      delegates_(std::move(delegates)) {}

void TfliteModel::loadHybridMethods() {
  Steerable::loadHybridMethods();
  registerHybrids(this, [](Prototype &prototype) {
    // This hides Nitro's own dispose, after which any call crashes in a release build.
    addAction<TN_ACTION_DISPOSE>(prototype, "dispose");
    addAction<TN_ACTION_RESET>(prototype, "reset");
    addAction<TN_ACTION_RELOAD>(prototype, "reload");
    addAction<TN_ACTION_PREPARE>(prototype, "prepare");
    using Self = TfliteModel;
    prototype.registerRawHybridMethod("runSync", 1, &Self::raw<&Self::runSync>);
    prototype.registerRawHybridMethod("run", 1, &Self::raw<&Self::run>);
    prototype.registerRawHybridMethod("byName", 1, &Self::raw<&Self::byName>);
    prototype.registerRawHybridMethod("readPacked", 1, &Self::raw<&Self::readPacked>);
    addGetter(prototype, "inputs", &Self::raw<&Self::inputs>);
    addGetter(prototype, "outputs", &Self::raw<&Self::outputs>);
    addGetter(prototype, "signatures", &Self::raw<&Self::signatures>);
    addGetter(prototype, "delegates", &Self::raw<&Self::delegates>);
    addGetter(prototype, "packedFiles", &Self::raw<&Self::packedFiles>);
    addGetter(prototype, "threads", &Self::raw<&Self::threads>);
    addGetter(prototype, "prepared", &Self::raw<&Self::prepared>);
    addGetter(prototype, "unprepared", &Self::raw<&Self::unprepared>);
    prototype.registerHybridGetter("disposed", &Self::disposed);
    prototype.registerHybridGetter("token", &Self::token);
    checkReceivers(prototype);
  });
}

std::shared_ptr<const tn_info> TfliteModel::info(jsi::Runtime &runtime) {
  uint64_t version = tn_model_version(model_);
  if (std::lock_guard lock(mutex_); version != 0 && version == version_) {
    return info_;
  }
  tn_info *made = nullptr;
  check(runtime, tn_model_info, model_, &made);
  std::lock_guard lock(mutex_);
  version_ = version;
  return info_ = std::shared_ptr<tn_info>(made, tn_free);
}

void TfliteModel::ran(const Call &call) {
  if (runs_.fetch_add(1, std::memory_order_relaxed) % kRunsPerReport == 1) {
    reportSize(call.runtime, call.self);
  }
}

jsi::Value TfliteModel::runSync(const Call &call) {
  auto now = info(call.runtime);
  ran(call);
  return Run(call, *now).perform(model_);
}

jsi::Value TfliteModel::run(const Call &call) {
  return Job::promise(call, [&](Job &job) {
    auto now = info(call.runtime);
    ran(call);
    Run(call, *now).submit(model_, job);
  });
}

jsi::Value TfliteModel::byName(const Call &call) {
  jsi::Runtime &runtime = call.runtime;
  auto now = info(runtime);
  const tn_signature &signature = findSignature(runtime, *now, call[1]);
  jsi::Array buffers = toArray(runtime, call[0], signature.output_count, "output");
  jsi::Object named(runtime);
  for (size_t i = 0; i < signature.output_count; i++) {
    define(runtime, named, signature.outputs[i]->name, buffers.getValueAtIndex(runtime, i), true);
  }
  for (size_t i = 0; i < signature.output_count; i++) {
    const char *name = signature.outputs[i]->tensor_name;
    if (!named.hasProperty(runtime, jsi::String::createFromUtf8(runtime, name))) {
      define(runtime, named, name, buffers.getValueAtIndex(runtime, i), false);
    }
  }
  return named;
}

jsi::Value TfliteModel::readPacked(const Call &call) {
  jsi::Runtime &runtime = call.runtime;
  void *data = nullptr;
  size_t bytes = 0;
  check(runtime, tn_model_read_packed, model_, toText(runtime, call[0], "name").c_str(), &data,
        &bytes);
  std::shared_ptr<void> owner(data, tn_free);
  return runtime.global()
      .getPropertyAsFunction(runtime, "Uint8Array")
      .callAsConstructor(runtime, makeBuffer(runtime, data, bytes));
}

jsi::Value TfliteModel::inputs(const Call &call) {
  auto now = info(call.runtime);
  const tn_signature &signature = findSignature(call.runtime, *now, {});
  return makeEach(call.runtime, signature.inputs, signature.input_count, makeTensor);
}

jsi::Value TfliteModel::outputs(const Call &call) {
  auto now = info(call.runtime);
  const tn_signature &signature = findSignature(call.runtime, *now, {});
  return makeEach(call.runtime, signature.outputs, signature.output_count, makeTensor);
}

jsi::Value TfliteModel::signatures(const Call &call) {
  jsi::Runtime &runtime = call.runtime;
  auto now = info(runtime);
  return makeArray(runtime, now->signature_count, [&](size_t i) {
    const tn_signature &each = *now->signatures[i];
    return makeObject(runtime,
                      {{"key", makeText(runtime, each.key)},
                       {"inputs", makeEach(runtime, each.inputs, each.input_count, makeSpec)},
                       {"outputs", makeEach(runtime, each.outputs, each.output_count, makeSpec)},
                       {"weights", makeEach(runtime, each.weights, each.weight_count, makeSpec)}});
  });
}

jsi::Value TfliteModel::delegates(const Call &call) {
  auto now = info(call.runtime);
  const char *const *end = now->delegates + now->delegate_count;
  std::vector<std::string> inUse;
  for (const Delegate &delegate : delegates_) {
    if (std::find(now->delegates, end, delegate.name) != end) {
      inUse.push_back(delegate.asked);
    }
  }
  return makeArray(call.runtime, inUse.size(),
                   [&](size_t i) { return makeText(call.runtime, inUse[i].c_str()); });
}

jsi::Value TfliteModel::packedFiles(const Call &call) {
  auto now = info(call.runtime);
  return makeArray(call.runtime, now->packed_file_count, [&](size_t i) {
    const tn_packed_file &file = *now->packed_files[i];
    return makeObject(call.runtime, {{"name", makeText(call.runtime, file.name)},
                                     {"bytes", static_cast<double>(file.bytes)}});
  });
}

jsi::Value TfliteModel::threads(const Call &call) {
  return static_cast<double>(info(call.runtime)->threads);
}

jsi::Value TfliteModel::prepared(const Call &call) { return info(call.runtime)->prepared; }

jsi::Value TfliteModel::unprepared(const Call &call) {
  return makeText(call.runtime, info(call.runtime)->unprepared);
}

std::string TfliteModel::token() {
  std::string token = tokenPrefix() + std::to_string(model_.id);
  for (const Delegate &delegate : delegates_) {
    token += " " + delegate.asked;
  }
  return token;
}

OwnedModel TfliteModel::attach(jsi::Runtime &runtime, const std::string &token) {
  tn_model model{};
  if (!token.starts_with(tokenPrefix())) {
    refuse(runtime, "attach takes the token of a model of this process");
  }
  std::from_chars(token.data() + tokenPrefix().size(), token.data() + token.size(), model.id);
  check(runtime, tn_model_retain, model);
  return OwnedModel(model);
}

}  // namespace tenure
