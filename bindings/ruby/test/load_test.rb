# frozen_string_literal: true

require "pathname"
require "stringio"
require "zlib"
require_relative "test_helper"

class LoadTest < TenureTest
  on_engines :block_form do |engine|
    kept = nil
    assert_equal SUM, load_made("add", engine) { |model| (kept = model).predict(ADD) }
    assert_predicate kept, :disposed?
  end

  def test_a_block_that_raises_or_throws_still_disposes
    kept = []
    assert_raises(KeyError) { load_made("add") { |model| raise KeyError if kept << model } }
    catch(:out) { load_made("add") { |model| throw :out, kept << model } }
    assert_equal %i[disposed disposed], kept.map(&:state)
  end

  on_engines :every_kind_of_source, %i[onnx tflite litert] do |engine|
    path = made("add", engine)
    bytes = File.binread(path)
    File.open(path) do |file|
      [Pathname(path), path.b, file, StringIO.new(bytes), bytes, File.read(path),
       "x#{bytes}".b.byteslice(1..), File.for_fd(IO.sysopen(path))].each do |source|
        assert_equal SUM, Tenure.load(source, engine:) { |model| model.predict(ADD) }
      end
    end
  end

  on_engines :bytes_overwritten_after_loading, %i[onnx tflite litert] do |engine|
    bytes = File.binread(made("add", engine))
    model = keep(Tenure.load(bytes, engine:))
    bytes.bytesize.times { |i| bytes.setbyte(i, 0) }
    assert_equal SUM, model.suspend.predict(ADD)
  end

  on_engines :a_path_with_spaces_and_letters_beyond_ascii do |engine|
    Dir.mktmpdir do |folder|
      FileUtils.cp_r(made("add", engine), path = File.join(folder, "größe 模型.bin"))
      assert_equal [path, SUM], Tenure.load(path, engine:) { |model|
                                  [model.path, model.predict(ADD)]
                                }
    end
  end

  def test_external_data
    path = made("external/model.onnx")
    run = ->(model) { model.predict({ x: [0] * 256 })["y"] }
    expected = (0...256).to_a
    relative = Dir.chdir(made("external")) { keep(Tenure.load("model.onnx")) }
    assert_equal expected, run.call(relative.suspend)
    assert_equal expected, File.open(path) { |file| Tenure.load(file, &run) }
    assert_equal expected, Tenure.load(File.binread(path), folder: made("external"), &run)
    assert_refused("weights.bin", error: Tenure::Error) { Tenure.load(File.binread(path)) }
    assert_refused("outside.bin", error: Tenure::Error) do
      Tenure.load(made("external/escape.onnx"))
    end
  end

  def test_what_is_not_a_model_is_named
    zip = "PK\x03\x04#{"\0" * 26}"
    files = { "" => /empty/, Zlib.gzip("model") => /gzip/, "<!DOCTYPE html>\n<html>" => /web page/,
              "version https://git-lfs.github.com/spec/v1\noid sha256:0\n" => /LFS/,
              "#{zip}model.onnx" => /zip/, "#{zip}archive/data.pkl" => /PyTorch/,
              "#{zip}model.weights.h5" => /Keras/, "\x89HDF\r\n\x1A\n" => /Keras/ }
    files.each do |bytes, name|
      assert_match name, assert_raises(Tenure::BadModelError) { Tenure.load(bytes) }.message
    end
  end

  on_engines :a_truncated_file_is_named do |engine|
    Dir.mktmpdir do |folder|
      FileUtils.cp_r(made("twelve", engine), path = "#{folder}/model")
      file = File.directory?(path) ? "#{path}/saved_model.pb" : path
      File.truncate(file, File.size(file) / 2)
      error = assert_raises(Tenure::BadModelError) { Tenure.load(path, engine:) }
      assert_match(/truncated|cut short/, error.message)
    end
  end

  def test_a_missing_file_is_named
    error = assert_raises(Tenure::NotFoundError) { Tenure.load("no/such.onnx") }
    assert_equal "TN_NOT_FOUND", error.code
    assert_includes error.message, "no/such.onnx"
  end

  on_engines :a_missing_operator_is_named do |engine|
    assert_refused("NoSuchOp", error: Tenure::Error) do
      load_made("missing_op", engine) { |model| model.predict({ x: [1, 2] }) }
    end
  end

  def test_wrong_options
    assert_refused("Integer") { Tenure.load(42) }
    assert_refused("threads", "-1") { load_made("add", threads: -1) }
    assert_refused("memory_cap") { load_made("add", memory_cap: "1G") }
    assert_refused("idle_timeout") { load_made("add", idle_timeout: Float::NAN) }
    assert_refused(":graph") { load_made("add", order: :random) }
    assert_refused("onnx.nope") { load_made("add", settings: { onnx: { nope: 1 } }) }
    assert_refused("thread", error: ArgumentError) { load_made("add", thread: 1) }
    assert_raises(NoMethodError) { Tenure::Model.new }
  end

  def test_settings_nested_or_dotted
    [{ onnx: { dimension: { batch: 4 } } }, { "onnx.dimension.batch" => 4 }].each do |settings|
      assert_equal [4, 3], model_of("batch", settings:).inputs[0].shape
    end
  end

  on_engines :description do |engine|
    model = model_of("batch", engine, name: "mine")
    assert_equal ["mine", engine, 1, false],
                 [model.name, model.engine, model.threads, model.stateful?]
    assert_equal [["x", :tensor, :float32, [-1, 3]]],
                 model.inputs.map { [_1.name, _1.kind, _1.dtype, _1.shape] }
    assert_equal ["y"], model.outputs.map(&:name)
    assert_equal "cat,dog", model_of("metadata", engine).metadata[:custom]["labels"]
    assert_match(/"mine" #{engine} ready/, model.inspect)
  end

  on_engines :quantized_tensors, %i[onnx tflite litert] do |engine|
    model = model_of("quantized", engine)
    assert_equal [[-1, 4, 5, 13]], model.predict({ x: [[-5, 0, 1, 9]] })["y"]
    next if engine == :onnx # whose graph has them as operators

    assert_equal [[[0.5], [-1], 0], [[1], [3], 0]],
                 (model.inputs + model.outputs).map { _1.quantization.to_a }
  end

  def test_binary_metadata
    assert_equal "\x00\x01\xFF".b, model_of("metadata", :tflite).metadata[:custom]["blob"]
  end

  def test_marshal_loads_it_again_and_dup_is_the_same_model
    model = model_of("add", name: "sent")
    again = keep(Marshal.load(Marshal.dump(model)))
    twin = model.dup
    assert_equal [model], [model, twin].uniq
    model.close
    assert_predicate twin, :closed?
    assert_equal ["sent", SUM], [again.name, again.predict(ADD)]
  end
end
