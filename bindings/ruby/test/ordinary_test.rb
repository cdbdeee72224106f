# frozen_string_literal: true

require "tenure/onnxruntime"
require_relative "test_helper"

# Ordinary models and inputs, which the engines' own packages take.
class OrdinaryTest < TenureTest
  BOTH = %i[tflite litert].freeze

  on_engines :packed_files, BOTH do |engine|
    model = model_of("packed/deflated", engine)
    assert_equal({ "labels.txt" => 8, "../größe \e.bin" => 256, "empty" => 0 }, model.packed_files)
    assert_equal(["cat\ndog\n", (0..255).to_a.pack("C*"), ""],
                 model.packed_files.keys.map { model.read_packed(_1) })
    assert_refused("It has", error: Tenure::NotFoundError) { model.read_packed("missing") }
  end

  def test_one_element_for_a_scalar
    model = model_of("scalar")
    [2, [2], [2].pack("f"), Tenure::Tensor.new([2], dtype: :float32)].each do |x|
      assert_equal [3], Array(model.predict({ x: })["y"])
    end
  end

  def test_a_weight_is_fed_by_name_alone
    model = model_of("override")
    assert_equal ["gain"], model.signature.weights.map(&:name)
    assert_equal [10, 20], model.predict({ gain: [10], x: [1, 2] })["y"]
    assert_equal [2, 4], model.predict([[1, 2]])["y"]
    assert_refused("takes 1") { model.predict([[1, 2], [10]]) }
  end

  def test_the_drop_in_takes_a_weight_and_does_not_list_it
    model = OnnxRuntime::Model.new(made("override", :onnx))
    keep(model.to_tenure)
    assert_equal(["x"], model.inputs.map { _1[:name] })
    assert_equal [10, 20], model.predict({ x: [1, 2], gain: [10] })["y"]
    assert_refused("Missing Input: x", error: OnnxRuntime::Error) { model.predict({ gain: [10] }) }
  end

  on_engines :resize, BOTH do |engine|
    settings = { tflite: { resize: true } }
    feed = { a: [[1, 2, 3]], b: [[1, 1, 1]] }
    assert_refused("tflite.resize") { model_of("add", engine).predict(feed) }
    assert_equal [[2, 3, 4]], model_of("add", engine, settings:).predict(feed)["sum"]
    assert_equal [2, 3, 4], model_of("metadata", engine, settings:).predict({ x: [1, 2, 3] })["y"]
  end

  def test_a_signature_with_no_outputs_gives_the_graphs
    assert_equal [6], model_of("empty_signature", :tflite).predict([[1, 1, 1]]).values.flatten
  end

  def test_detections_have_shapes_from_the_load
    assert_equal [[1, 2, 4], [1, 2], [1, 2], [1]], model_of("detect", :tflite).outputs.map(&:shape)
  end
end
