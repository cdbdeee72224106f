# frozen_string_literal: true

if defined?(OnnxRuntime::InferenceSession)
  raise LoadError, "The onnxruntime gem is already loaded. Require tenure/onnxruntime before it, " \
                   "and before any gem that uses it: list tenure first in the Gemfile."
end

require "tenure"
require_relative "onnxruntime/data_pointer"
require_relative "onnxruntime/inference_session"
require_relative "onnxruntime/model"
require_relative "onnxruntime/ort_value"
require_relative "onnxruntime/refusal"
require_relative "onnxruntime/settings"
require_relative "onnxruntime/types"

# The public surface of the onnxruntime gem 0.11, on tenure.
module OnnxRuntime
  # Bundler defines this early where it reads the gem's own gemspec.
  VERSION = "0.11.2" unless const_defined?(:VERSION, false)

  # Its +cause+ is the Tenure::Error, where there was one.
  class Error < StandardError; end

  private_constant :Refusal, :Settings, :Types

  # Small models to try things on.
  module Datasets
    FOLDER = File.join(__dir__, "onnxruntime", "datasets")
    private_constant :FOLDER

    def self.example(name)
      return File.join(FOLDER, name) if Dir.glob("*.onnx", base: FOLDER).include?(name)

      raise ArgumentError, "Unable to find example '#{name}'"
    end
  end

  class << self
    # The engine's library, or a list of places for it, to be set before the first use. While it
    # is empty, tenure searches as usual.
    attr_accessor :ffi_lib

    def lib_version = Settings.engine.version
  end
  self.ffi_lib = []
end

# Marked as loaded, so that another gem's require gets this and not the real one. By full path too,
# since Bootsnap resolves a feature before Ruby sees it.
%w[onnxruntime.rb onnxruntime/version.rb].each do |feature|
  paths = $LOAD_PATH.map { |lib| File.expand_path(feature, lib) }
  $LOADED_FEATURES.push(feature, *paths.select { |path| File.file?(path) })
end
