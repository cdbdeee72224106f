// JavaScript's values and errors, to and from the core's. Nitro's own converters are not used: they
// keep a record of every buffer and promise until the runtime ends, and drop an error's code.
#pragma once

#include <jsi/jsi.h>
#include <tenure.h>

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace tenure {

namespace jsi = facebook::jsi;

// The arguments of a method or a getter.
struct Call {
  jsi::Runtime &runtime;
  const jsi::Value &self;
  const jsi::Value *arguments;
  size_t count;

  const jsi::Value &operator[](size_t index) const;  // undefined past the last
};

// One reference to a handle of the core's.
template <typename Handle, void (*Release)(Handle)>
class Owned {
 public:
  Owned() = default;
  explicit Owned(Handle handle) : handle_(handle) {}
  Owned(Owned &&other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Owned &operator=(Owned &&other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() {
    if (handle_.id) {
      Release(handle_);
    }
  }
  Handle get() const { return handle_; }

 private:
  Handle handle_{};
};
using OwnedModel = Owned<tn_model, tn_model_release>;
using OwnedValue = Owned<tn_value, tn_value_release>;
using OwnedToken = Owned<tn_token, tn_token_release>;

// What the module keeps in each runtime that calls it. It ends with that runtime.
struct Realm : jsi::NativeState {
  explicit Realm(jsi::Runtime &runtime);
  static Realm &of(jsi::Runtime &runtime);

  // Looked up once, so that a frame allocates nothing for them.
  jsi::PropNameID buffer, byteLength, byteOffset, data, outputs, shape, signal, signature, tag,
      timeout;
  jsi::Function arrayBuffer;
  jsi::WeakObject checkedOptions;
  jsi::Value errorClass;  // TenureError, where the package's JavaScript has run
  std::shared_ptr<struct Jobs> jobs;
};

jsi::Object makeError(jsi::Runtime &runtime, tn_status status, const std::string &message);
[[noreturn]] void fail(jsi::Runtime &runtime, tn_status status, const std::string &message);
[[noreturn]] void refuse(jsi::Runtime &runtime, const std::string &message);

// Calls a function of the core's, whose last parameter is its error, and throws that.
template <typename Function, typename... Arguments>
void check(jsi::Runtime &runtime, Function function, Arguments... arguments) {
  tn_error error;
  if (function(arguments..., &error) != TN_OK) {
    fail(runtime, error.status, error.message);
  }
}

// A misspelt option would otherwise be ignored without a word.
void checkKeys(jsi::Runtime &runtime, const jsi::Value &options,
               std::initializer_list<std::string_view> known);

// Both throw the AbortError of a signal that has been aborted.
void checkSignal(jsi::Runtime &runtime, const jsi::Value &signal);
void throwIfAborted(jsi::Runtime &runtime, const jsi::Object &signal);

std::string toText(jsi::Runtime &runtime, const jsi::Value &value, const char *name);
jsi::Array toArray(jsi::Runtime &runtime, const jsi::Value &value, size_t length, const char *what);

jsi::Value makeText(jsi::Runtime &runtime, const char *text);  // null for NULL
jsi::Object makeObject(jsi::Runtime &runtime,
                       std::initializer_list<std::pair<const char *, jsi::Value>> fields);
// A copy that is the collector's own, and so is outside the budget while it awaits collection.
jsi::ArrayBuffer makeBuffer(jsi::Runtime &runtime, const void *data, size_t bytes);

template <typename Make>
jsi::Array makeArray(jsi::Runtime &runtime, size_t length, Make make) {
  jsi::Array array(runtime, length);
  for (size_t i = 0; i < length; i++) {
    array.setValueAtIndex(runtime, i, make(i));
  }
  return array;
}

// An own property, even one called "__proto__".
void define(jsi::Runtime &runtime, const jsi::Object &object, const char *name, jsi::Value value,
            bool enumerable);

}  // namespace tenure
