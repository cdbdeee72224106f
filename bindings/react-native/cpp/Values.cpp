#include "Values.hpp"

#include <algorithm>
#include <cstring>

namespace tenure {

const jsi::Value &Call::operator[](size_t index) const {
  static const jsi::Value missing;
  return index < count ? arguments[index] : missing;
}

static jsi::PropNameID toStringTag(jsi::Runtime &runtime) {
  jsi::Object symbols = runtime.global().getPropertyAsObject(runtime, "Symbol");
  return jsi::PropNameID::forSymbol(runtime,
                                    symbols.getProperty(runtime, "toStringTag").asSymbol(runtime));
}

Realm::Realm(jsi::Runtime &runtime)
    : buffer(jsi::PropNameID::forAscii(runtime, "buffer")),
      byteLength(jsi::PropNameID::forAscii(runtime, "byteLength")),
      byteOffset(jsi::PropNameID::forAscii(runtime, "byteOffset")),
      data(jsi::PropNameID::forAscii(runtime, "data")),
      outputs(jsi::PropNameID::forAscii(runtime, "outputs")),
      shape(jsi::PropNameID::forAscii(runtime, "shape")),
      signal(jsi::PropNameID::forAscii(runtime, "signal")),
      signature(jsi::PropNameID::forAscii(runtime, "signature")),
      tag(toStringTag(runtime)),
      timeout(jsi::PropNameID::forAscii(runtime, "timeout")),
      arrayBuffer(runtime.global().getPropertyAsFunction(runtime, "ArrayBuffer")),
      checkedOptions(runtime, jsi::Object(runtime)) {}

Realm &Realm::of(jsi::Runtime &runtime) {
  // The weak pointer tells this runtime from an earlier one at the same address.
  thread_local struct {
    const jsi::Runtime *runtime;
    Realm *realm;
    std::weak_ptr<Realm> alive;
  } last;
  if (last.runtime == &runtime && !last.alive.expired()) {
    return *last.realm;
  }
  static constexpr auto kGlobal = "__tenure";
  if (!runtime.global().hasProperty(runtime, kGlobal)) {
    jsi::Object holder(runtime);
    holder.setNativeState(runtime, std::make_shared<Realm>(runtime));
    define(runtime, runtime.global(), kGlobal, std::move(holder), false);
  }
  auto realm =
      runtime.global().getPropertyAsObject(runtime, kGlobal).getNativeState<Realm>(runtime);
  last = {&runtime, realm.get(), realm};
  return *realm;
}

jsi::Object makeError(jsi::Runtime &runtime, tn_status status, const std::string &message) {
  const char *code = tn_status_name(status);
  jsi::String text = jsi::String::createFromUtf8(runtime, "TFLite: " + message);
  const jsi::Value &ours = Realm::of(runtime).errorClass;
  if (ours.isObject()) {
    jsi::Function type = ours.getObject(runtime).asFunction(runtime);
    return type.callAsConstructor(runtime, code, text).asObject(runtime);
  }
  jsi::Function type = runtime.global().getPropertyAsFunction(runtime, "Error");
  jsi::Object error = type.callAsConstructor(runtime, text).asObject(runtime);
  error.setProperty(runtime, "name", "TenureError");
  error.setProperty(runtime, "code", code);
  return error;
}

void fail(jsi::Runtime &runtime, tn_status status, const std::string &message) {
  throw jsi::JSError(runtime, jsi::Value(makeError(runtime, status, message)));
}

void refuse(jsi::Runtime &runtime, const std::string &message) {
  fail(runtime, TN_INVALID_ARGUMENT, message);
}

void checkKeys(jsi::Runtime &runtime, const jsi::Value &options,
               std::initializer_list<std::string_view> known) {
  if (!options.isObject() || options.getObject(runtime).isArray(runtime)) {
    refuse(runtime, "Options must be an object");
  }
  jsi::Array keys = options.getObject(runtime).getPropertyNames(runtime);
  for (size_t i = 0, count = keys.size(runtime); i < count; i++) {
    std::string key = keys.getValueAtIndex(runtime, i).toString(runtime).utf8(runtime);
    if (std::find(known.begin(), known.end(), key) == known.end()) {
      std::string list;
      for (std::string_view name : known) {
        list.append(list.empty() ? "" : ", ").append(name);
      }
      refuse(runtime, "There is no option \"" + key.append("\". The options are: ").append(list));
    }
  }
}

void checkSignal(jsi::Runtime &runtime, const jsi::Value &signal) {
  if (!signal.isObject() || !signal.getObject(runtime).hasProperty(runtime, "addEventListener")) {
    refuse(runtime, "signal must be an AbortSignal");
  }
  throwIfAborted(runtime, signal.getObject(runtime));
}

void throwIfAborted(jsi::Runtime &runtime, const jsi::Object &signal) {
  jsi::Value aborted = signal.getProperty(runtime, "aborted");
  if (aborted.isBool() && aborted.getBool()) {
    jsi::Object error = makeError(runtime, TN_CANCELLED, "The operation was aborted");
    error.setProperty(runtime, "name", "AbortError");
    error.setProperty(runtime, "cause", signal.getProperty(runtime, "reason"));
    throw jsi::JSError(runtime, jsi::Value(std::move(error)));
  }
}

std::string toText(jsi::Runtime &runtime, const jsi::Value &value, const char *name) {
  if (!value.isString()) {
    refuse(runtime, std::string(name) + " must be a string");
  }
  std::string text = value.getString(runtime).utf8(runtime);
  if (text.find('\0') != std::string::npos) {
    refuse(runtime, std::string(name) + " must not hold a NUL character");
  }
  return text;
}

jsi::Array toArray(jsi::Runtime &runtime, const jsi::Value &value, size_t length,
                   const char *what) {
  std::string given = "no array";
  if (value.isObject()) {
    if (jsi::Object object = value.getObject(runtime); object.isArray(runtime)) {
      jsi::Array array = std::move(object).getArray(runtime);
      if (array.size(runtime) == length) {
        return array;
      }
      given = std::to_string(array.size(runtime));
    }
  }
  refuse(runtime, "The model takes an array of " + std::to_string(length) + " " + what +
                      " buffers, but was given " + given);
}

jsi::Value makeText(jsi::Runtime &runtime, const char *text) {
  return text ? jsi::String::createFromUtf8(runtime, text) : jsi::Value::null();
}

jsi::Object makeObject(jsi::Runtime &runtime,
                       std::initializer_list<std::pair<const char *, jsi::Value>> fields) {
  jsi::Object object(runtime);
  for (const auto &[name, value] : fields) {
    object.setProperty(runtime, name, value);
  }
  return object;
}

jsi::ArrayBuffer makeBuffer(jsi::Runtime &runtime, const void *data, size_t bytes) {
  jsi::ArrayBuffer buffer = Realm::of(runtime)
                                .arrayBuffer.callAsConstructor(runtime, static_cast<double>(bytes))
                                .getObject(runtime)
                                .getArrayBuffer(runtime);
  if (bytes > 0) {
    std::memcpy(buffer.data(runtime), data, bytes);
  }
  return buffer;
}

void define(jsi::Runtime &runtime, const jsi::Object &object, const char *name, jsi::Value value,
            bool enumerable) {
  runtime.global()
      .getPropertyAsObject(runtime, "Object")
      .getPropertyAsFunction(runtime, "defineProperty")
      .call(runtime, object, makeText(runtime, name),
            makeObject(runtime, {{"value", std::move(value)},
                                 {"enumerable", enumerable},
                                 {"writable", enumerable},
                                 {"configurable", enumerable}}));
}

}  // namespace tenure
