# frozen_string_literal: true

# The React Native module, for iOS. Autolinking takes it from node_modules.
require "json"

package = JSON.parse(File.read(File.join(__dir__, "package.json")))

Pod::Spec.new do |spec|
  spec.name = "tenure"
  spec.version = package["version"]
  spec.summary = package["description"]
  spec.license = package["license"]
  spec.authors = "The tenure authors"
  spec.homepage = "docs/react-native.md"
  spec.source = { git: "" }
  spec.platforms = { ios: min_ios_version_supported }
  spec.static_framework = true # as TFLite's are

  # Headers stay out, since Xcode would offer their bare names, such as error.h, to every pod.
  spec.source_files = [
    "bindings/react-native/{cpp,ios}/*.{cpp,mm}",
    "src/*/*.c",
    "src/engines/**/*.c",
    "src/os/{posix,no_hooks,portable,small_pages,apple,no_isolation}/*.c"
  ]
  spec.exclude_files = "src/engines/remote/*.c"
  spec.resource_bundles = { "tenure_privacy" => "bindings/react-native/ios/PrivacyInfo.xcprivacy" }
  spec.pod_target_xcconfig = {
    "CLANG_CXX_LANGUAGE_STANDARD" => "c++20",
    "GCC_C_LANGUAGE_STANDARD" => "gnu11",
    "HEADER_SEARCH_PATHS" => '"$(PODS_TARGET_SRCROOT)/include"',
    "USER_HEADER_SEARCH_PATHS" => '"$(PODS_TARGET_SRCROOT)/src"'
  }

  spec.dependency "NitroModules"
  %w[Core CoreML Metal].each { |part| spec.dependency "TensorFlowLiteC/#{part}", "2.17.0" }
  install_modules_dependencies(spec)
end
