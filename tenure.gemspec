# frozen_string_literal: true

Gem::Specification.new do |spec|
  spec.name = "tenure"
  spec.version = File.read(File.join(__dir__, "include/tenure.h"))[/^#define TN_VERSION "(.+)"/, 1]
  spec.summary = "Run TFLite, ONNX and TensorFlow models, and give the memory back"
  spec.description = "Models on ONNX Runtime, TFLite, LiteRT and TensorFlow that free their " \
                     "memory when they are closed, with a drop-in for the onnxruntime gem."
  spec.authors = ["The tenure authors"]
  spec.license = "MIT"
  spec.required_ruby_version = ">= 3.1"
  spec.requirements = ["a C compiler", "CMake 3.18 or later"]
  spec.metadata["rubygems_mfa_required"] = "true"

  patterns = %w[LICENSE CMakeLists.txt docs/ruby.md {cmake,include,src,cli,worker}/**/*
                bindings/ruby/{exe,lib,sig}/**/* bindings/ruby/ext/tenure/{*.{c,h},extconf.rb}]
  spec.files = Dir.glob(patterns, base: __dir__).select do |name|
    File.file?(File.join(__dir__, name)) && !name.match?(%r{/lib/tenure/(native|[\d.]+)/})
  end
  spec.require_paths = ["bindings/ruby/lib"]
  spec.extensions = ["bindings/ruby/ext/tenure/extconf.rb"]
  spec.bindir = "bindings/ruby/exe"
  spec.executables = ["tenure"]
end
