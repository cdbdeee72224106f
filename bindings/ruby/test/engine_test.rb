# frozen_string_literal: true

require "fiddle"
require_relative "test_helper"

# Finding engines, and their delegates.
class EngineTest < TenureTest
  def test_engines
    assert_empty ENGINES - Tenure.engine_names
    engine = Tenure.start_engine(:onnx)
    assert_equal engine.version, model_of("add").engine_version
    assert_path_exists engine.library
    assert_match(%r{\A/.*tenure}, Tenure.engine_cache)
    assert_refused("torch", error: Tenure::Error) { Tenure.start_engine(:torch) }
  end

  def test_one_that_is_too_old_or_a_second_one_names_both
    Dir.mktmpdir do |folder|
      old = compiled("engines/onnx/libraries/too_old.c", folder)
      too_old, usual, second = in_process(<<~RUBY)
        report(*[#{old.inspect}, nil, #{old.inspect}].map do |engine_library|
          load_made("add", engine_library:, &:engine_version)
        rescue Tenure::NoEngineError => e
          e.message
        end)
      RUBY
      assert_match(/1\.17\.3.*1\.18/, too_old)
      assert_equal Tenure.start_engine(:onnx).version, usual
      [old, usual].each { |part| assert_includes second, part }
    end
  end

  def test_delegates
    assert_equal ["xnnpack"], model_of("add", :tflite, delegates: %i[gpu xnnpack]).delegates
    assert_empty model_of("add", :tflite, delegates: :cpu).delegates
    assert_refused("gpu", error: Tenure::Error) do
      load_made("add", :tflite, delegates: [{ name: :gpu, required: true }])
    end
  end

  def test_a_delegate_that_cannot_be_used_is_left_out_and_deleted_once
    with_plugin do |name, events|
      { "" => "CkrfD", absent: "", refuse: "CD", bad_kernel: "CkfD" }.each do |mode, expected|
        seen = load_made("metadata", :tflite, delegates: { name:, settings: { mode: } }) do |model|
          [model.delegates, model.predict({ x: [1, 2] })["y"]]
        end
        assert_equal mode.empty? ? [[name], [1002, 1003]] : [[], [2, 3]], seen
        assert_equal expected, events.call
      end
      assert_raises(Tenure::UnsupportedError) { load_made("missing_op", :tflite, delegates: name) }
      assert_equal "CD", events.call
    end
  end

  private

  # Yields its path, and a lambda that takes its journal. That has a letter each for the delegate
  # Created and Deleted, and for its kernel made, run and freed.
  def with_plugin
    Dir.mktmpdir do |folder|
      headers = "#{DEV}/maven/tensorflow-lite/headers"
      path = compiled("engines/tflite/plugin/plugin.c", folder, "-I#{headers}")
      journal = Fiddle::Pointer.new(Fiddle.dlopen(path)["journal"])
      yield path, -> { journal.to_s.tap { journal[0, 256] = "\0" * 256 } }
    end
  end
end
