// What the module needs of each platform, which defines these functions: android/, ios/ and host/.
#pragma once

#include <tenure.h>

#include <memory>
#include <string>

namespace tenure {

// Defined by the module. The platform calls it once, before JavaScript asks Nitro for "Tenure".
void registerModule();

// Each is called on the thread of a JavaScript runtime. One that fails throws a std::exception,
// whose text reaches JavaScript.
namespace platform {

// Tells the core where TFLite and its delegates are. Called before the first load, and not again
// once it has returned.
void registerEngine();

// A folder of the app's own for prepared weights, which the system may empty. It need not exist.
std::string cacheFolder();

// Sets the path, the descriptor or the bytes in `options` to those of a resource of the app. `uri`
// is whatever is not an absolute path, nor a file, http or https URL: in an Android release build,
// Image.resolveAssetSource gives a raw resource's name. The result owns what `options` then refers
// to, and is dropped as soon as tn_model_submit_load has returned.
std::shared_ptr<void> openResource(const std::string &uri, tn_load_options &options);

}  // namespace platform
}  // namespace tenure
