# frozen_string_literal: true

# The onnxruntime gem, from the folder in ONNXRUNTIME_GEM or an installed copy, on tenure's library.
module Peer
  module_function

  def lib
    folder = ENV.fetch("ONNXRUNTIME_GEM") do
      Gem::Specification.find_all_by_name("onnxruntime").first&.full_gem_path
    end
    File.join(folder, "lib") if folder && File.exist?(File.join(folder, "lib/onnxruntime.rb"))
  end

  def load
    $LOAD_PATH.unshift(lib)
    require "onnxruntime"
    OnnxRuntime.ffi_lib = Dir.glob("#{ENV.fetch('TENURE_ONNXRUNTIME')}/libonnxruntime.so*").first
  end
end
