#include "Run.hpp"

#include <cmath>
#include <cstring>
#include <span>

namespace tenure {
namespace {

constexpr std::pair<std::string_view, tn_dtype> kTypedArrays[] = {
    {"Float32Array", TN_FLOAT32},    {"Uint8Array", TN_UINT8},     {"Int8Array", TN_INT8},
    {"Uint8ClampedArray", TN_UINT8}, {"Int16Array", TN_INT16},     {"Uint16Array", TN_UINT16},
    {"Int32Array", TN_INT32},        {"Uint32Array", TN_UINT32},   {"BigInt64Array", TN_INT64},
    {"BigUint64Array", TN_UINT64},   {"Float16Array", TN_FLOAT16}, {"Float64Array", TN_FLOAT64}};

// The elements of the typed array that holds a dtype.
tn_dtype storageOf(tn_dtype dtype) {
  switch (dtype) {
    case TN_FLOAT16:
    case TN_BFLOAT16:
      return TN_UINT16;
    case TN_COMPLEX64:
      return TN_FLOAT32;
    case TN_COMPLEX128:
      return TN_FLOAT64;
    default:
      return dtype != TN_INT8 && tn_dtype_bits(dtype) <= 8 ? TN_UINT8 : dtype;
  }
}

// A typed array of other elements keeps its own dtype, for the core to refuse.
tn_dtype dtypeOf(std::string_view tag, tn_dtype needed) {
  for (auto [name, dtype] : kTypedArrays) {
    if (name == tag && dtype != storageOf(needed)) {
      return dtype;
    }
  }
  return needed;
}

std::string quoted(const tn_spec *spec) { return '"' + std::string(spec->name) + '"'; }

void checkHoldable(jsi::Runtime &runtime, const tn_spec *spec) {
  if (spec->kind != TN_KIND_TENSOR || spec->dtype == TN_STRING) {
    fail(runtime, TN_UNSUPPORTED,
         quoted(spec) + " is of type " + spec->type + ", which no ArrayBuffer can hold.");
  }
}

std::vector<int64_t> toShape(jsi::Runtime &runtime, const jsi::Value &value, const tn_spec *spec) {
  std::vector<int64_t> shape;
  bool valid = value.isObject() && value.getObject(runtime).isArray(runtime);
  if (valid) {
    jsi::Array sizes = value.getObject(runtime).getArray(runtime);
    for (size_t i = 0; valid && i < sizes.size(runtime); i++) {
      jsi::Value item = sizes.getValueAtIndex(runtime, i);
      double size = item.isNumber() ? item.getNumber() : -1;
      valid = size >= 0 && size < 0x1p53 && size == std::floor(size) && i < TN_MAX_RANK;
      shape.push_back(valid ? static_cast<int64_t>(size) : 0);
    }
  }
  if (!valid) {
    refuse(runtime, "The shape of " + quoted(spec) + " must be an array of whole numbers from 0");
  }
  return shape;
}

View toView(jsi::Runtime &runtime, const Realm &realm, jsi::Value value, const tn_spec *spec,
            bool outermost = true) {
  checkHoldable(runtime, spec);
  if (value.isObject()) {
    jsi::Object object = std::move(value).getObject(runtime);
    if (object.isArrayBuffer(runtime)) {
      jsi::ArrayBuffer buffer = std::move(object).getArrayBuffer(runtime);
      auto length = static_cast<double>(buffer.size(runtime));
      return {spec, std::move(buffer), 0, length, spec->dtype, {}};
    }
    jsi::Value buffer = object.getProperty(runtime, realm.buffer);
    jsi::Value tag = object.getProperty(runtime, realm.tag);
    if (tag.isString() && buffer.isObject() && buffer.getObject(runtime).isArrayBuffer(runtime)) {
      return {spec,
              std::move(buffer).getObject(runtime).getArrayBuffer(runtime),
              object.getProperty(runtime, realm.byteOffset).asNumber(),
              object.getProperty(runtime, realm.byteLength).asNumber(),
              dtypeOf(std::move(tag).getString(runtime).utf8(runtime), spec->dtype),
              {}};
    }
    if (outermost && object.hasProperty(runtime, realm.data)) {
      checkKeys(runtime, jsi::Value(runtime, object), {"data", "shape"});
      View view = toView(runtime, realm, object.getProperty(runtime, realm.data), spec, false);
      if (jsi::Value shape = object.getProperty(runtime, realm.shape); !shape.isUndefined()) {
        view.shape = toShape(runtime, shape, spec);
      }
      return view;
    }
  }
  refuse(runtime, quoted(spec) + " needs an ArrayBuffer, a typed array or { data, shape }");
}

tn_value_info infoOf(jsi::Runtime &runtime, tn_value value) {
  tn_value_info info{.size = sizeof info};
  check(runtime, tn_value_get, value, &info);
  return info;
}

jsi::ArrayBuffer copyOf(jsi::Runtime &runtime, tn_value value) {
  tn_value_info info = infoOf(runtime, value);
  return makeBuffer(runtime, info.data, info.bytes);
}

}  // namespace

const tn_signature &findSignature(jsi::Runtime &runtime, const tn_info &info,
                                  const jsi::Value &key) {
  const tn_signature *found = info.signatures[0];
  if (!key.isUndefined()) {
    check(runtime, tn_info_signature, &info, toText(runtime, key, "signature").c_str(), &found);
  }
  return *found;
}

tn_buffer View::memory(jsi::Runtime &runtime, tn_owner owner) const {
  if (!(offset >= 0 && length >= 0 &&
        offset + length <= static_cast<double>(buffer.size(runtime)))) {
    refuse(runtime, "A buffer that was given to the run has been transferred, or has shrunk");
  }
  return {.data = length > 0 ? buffer.data(runtime) + static_cast<size_t>(offset) : nullptr,
          .bytes = static_cast<size_t>(length),
          .owner = owner};
}

Run::Run(const Call &call, const tn_info &info)
    : runtime_(call.runtime), realm_(Realm::of(call.runtime)) {
  if (call[1].isUndefined()) {
    signature_ = &findSignature(runtime_, info, call[1]);
  } else {
    readOptions(call[1], info);
  }
  std::span inputs(signature_->inputs, signature_->input_count);
  std::span outputs(signature_->outputs, signature_->output_count);
  views_.reserve(inputs.size() + (targets_.isUndefined() ? 0 : outputs.size()));
  jsi::Array given = toArray(runtime_, call[0], inputs.size(), "input");
  for (size_t i = 0; i < inputs.size(); i++) {
    views_.push_back(toView(runtime_, realm_, given.getValueAtIndex(runtime_, i), inputs[i]));
  }
  if (targets_.isUndefined()) {
    for (const tn_spec *spec : outputs) {
      checkHoldable(runtime_, spec);
    }
    ios_.resize(inputs.size() + outputs.size());
    return;
  }
  given = toArray(runtime_, targets_, outputs.size(), "output");
  for (size_t i = 0; i < outputs.size(); i++) {
    if (jsi::Value target = given.getValueAtIndex(runtime_, i); !target.isNull()) {
      views_.push_back(toView(runtime_, realm_, std::move(target), outputs[i]));
    }
  }
  ios_.resize(views_.size());
}

Run::~Run() {
  for (const tn_io &io : ios_) {
    tn_value_release(io.value);
  }
}

void Run::readOptions(const jsi::Value &given, const tn_info &info) {
  // Listing keys makes garbage, so an object that comes with every frame is checked once.
  if (!jsi::Value::strictEquals(runtime_, given, realm_.checkedOptions.lock(runtime_))) {
    checkKeys(runtime_, given, {"signature", "outputs", "timeout", "signal"});
    realm_.checkedOptions = jsi::WeakObject(runtime_, given.getObject(runtime_));
  }
  jsi::Object options = given.getObject(runtime_);
  signature_ = &findSignature(runtime_, info, options.getProperty(runtime_, realm_.signature));
  targets_ = options.getProperty(runtime_, realm_.outputs);
  signal_ = options.getProperty(runtime_, realm_.signal);
  if (!signal_.isUndefined()) {
    checkSignal(runtime_, signal_);
  }
  if (jsi::Value timeout = options.getProperty(runtime_, realm_.timeout); !timeout.isUndefined()) {
    if (!timeout.isNumber()) {
      refuse(runtime_, "timeout must be a number of milliseconds");
    }
    check(runtime_, tn_duration, "timeout", timeout.getNumber(), &run_.timeout_ms);
  }
}

void Run::makeTensors(tn_owner owner) {
  for (size_t i = 0; i < views_.size(); i++) {
    const View &view = views_[i];
    tn_tensor_options options{.size = sizeof options,
                              .dtype = view.dtype,
                              .rank = view.shape ? static_cast<uint32_t>(view.shape->size()) : 0,
                              .shape = view.shape ? view.shape->data() : nullptr,
                              .buffer = view.memory(runtime_, owner),
                              .flags = view.shape ? 0u : TN_TENSOR_FLAT};
    ios_[i].name = i < signature_->input_count ? nullptr : view.spec->name;
    check(runtime_, tn_tensor_create_for, view.spec, &options, &ios_[i].value);
  }
  run_.size = sizeof run_;
  run_.signature = *signature_->key ? signature_->key : nullptr;
  run_.inputs = ios_.data();
  run_.input_count = signature_->input_count;
  run_.outputs = ios_.data() + run_.input_count;
  run_.output_count = ios_.size() - run_.input_count;
}

jsi::Value Run::perform(tn_model model) {
  makeTensors(TN_OWNER_BORROWED);
  check(runtime_, tn_model_run, model, &run_);
  if (!targets_.isUndefined()) {
    return std::move(targets_);
  }
  return makeArray(runtime_, run_.output_count,
                   [&](size_t i) { return copyOf(runtime_, run_.outputs[i].value); });
}

void Run::submit(tn_model model, Job &job) {
  run_.token = signal_.isUndefined() ? tn_token{} : job.cancellable(signal_);
  makeTensors(TN_OWNER_TENURE);
  views_.erase(views_.begin(), views_.begin() + static_cast<ptrdiff_t>(run_.input_count));
  auto kept = std::make_shared<std::pair<jsi::Value, std::vector<View>>>(std::move(targets_),
                                                                         std::move(views_));
  job.submit([&](auto... rest) { return tn_model_submit(model, &run_, rest...); },
             [&runtime = runtime_, kept](Outcome &outcome) -> jsi::Value {
               auto &[targets, views] = *kept;
               if (targets.isUndefined()) {
                 return makeArray(runtime, outcome.outputs.size(), [&](size_t i) {
                   return copyOf(runtime, outcome.outputs[i].get());
                 });
               }
               for (size_t i = 0; i < views.size(); i++) {
                 if (tn_buffer to = views[i].memory(runtime, TN_OWNER_BORROWED); to.data) {
                   std::memcpy(const_cast<void *>(to.data),
                               infoOf(runtime, outcome.outputs[i].get()).data, to.bytes);
                 }
               }
               return std::move(targets);
             });
  ios_.resize(run_.input_count);  // the outputs are the outcome's now
}

}  // namespace tenure
