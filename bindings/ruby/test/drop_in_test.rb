# frozen_string_literal: true

require "stringio"
require "tenure/onnxruntime"
require_relative "support/numo"
require_relative "test_helper"

class DropInTest < TenureTest
  OrtValue = OnnxRuntime::OrtValue
  IRISES = { x: [[5.1, 3.5, 1.4, 0.2], [6.3, 3.3, 6, 2.5]] }.freeze

  def test_predict_and_close
    model = OnnxRuntime::Model.new(StringIO.new(File.binread(made("add", :onnx))))
    assert_equal SUM, model.predict(ADD)
    assert_equal :ready, model.to_tenure.state
    2.times { model.close }
    error = assert_raises(OnnxRuntime::Error) { model.predict(ADD) }
    assert_equal ["Model was disposed!", Tenure::DisposedError], [error.message, error.cause.class]
    assert_predicate model, :closed?
  end

  def test_type_strings_and_shapes
    assert_equal [{ name: "x", type: "tensor(float)", shape: ["batch", 3] }],
                 session("batch").inputs
    assert_equal({ name: "output_probability", type: "seq(map(int64,tensor(float)))", shape: [] },
                 session("classifier").outputs[1])
    types = %w[identity_float64 identity_float16 identity_string sequence map].map do |name|
      session(name).inputs[0][:type]
    end
    assert_equal %w[tensor(double) tensor(float16) tensor(string) seq(tensor(float))
                    map(string,tensor(float))], types
  end

  def test_run_gives_the_outputs_as_they_were_asked_for
    twelve = session("twelve")
    assert_equal [[[103, 104]], [[101, 102]], [[103, 104]]],
                 twelve.run([:output_3, "output_1", "output_3"], { x: [[0, 1]] })
    assert_equal 12, twelve.run(nil, { x: [[0, 1]] }).size
    model = OnnxRuntime::Model.new(made("classifier", :onnx))
    assert_equal({ "output_label" => [0, 2] }, model.predict(IRISES, output_names: [:output_label]))
  end

  def test_metadata
    assert_equal({ custom_metadata_map: { "author" => "tenure tests", "labels" => "cat,dog" },
                   description: "Adds one.", domain: "test.tenure", graph_name: "plus_one",
                   graph_description: "y = x + 1", producer_name: "make.py", version: 7 },
                 session("metadata").modelmeta)
  end

  def test_refusals_have_onnx_runtimes_words_and_then_ours
    batch = session("batch")
    doubles = OrtValue.from_array([[1, 2, 3]], element_type: :double)
    { { x: [[[1]]] } => "Invalid rank for input: x",
      { x: [[1]] } => "invalid dimensions for input: x",
      {} => "Missing Input: x", { x: [[1, 2, 3]], z: 1 } => "Unknown input: z",
      { x: doubles } => "Actual: (tensor(double)) , expected: (tensor(float))",
      { x: [[1, 2, 3], [4]] } => "[1] is ragged" }.each do |feed, words|
      assert_refused(words, error: OnnxRuntime::Error) { batch.run(nil, feed) }
    end
    assert_refused("Invalid output name: z", error: OnnxRuntime::Error) { batch.run(["z"], {}) }
    assert_refused("absent.onnx", error: OnnxRuntime::Error) { session("absent") }
  end

  def test_every_session_option
    Dir.mktmpdir do |folder|
      tuned = session(
        "batch",
        enable_cpu_mem_arena: false, enable_mem_pattern: false, enable_profiling: true,
        execution_mode: :parallel, free_dimension_overrides_by_denotation: { DATA_CHANNEL: 3 },
        free_dimension_overrides_by_name: { batch: 2 }, graph_optimization_level: :basic,
        inter_op_num_threads: 2, intra_op_num_threads: 3, log_severity_level: nil,
        log_verbosity_level: 1, logid: "tuned", optimized_model_filepath: "#{folder}/fast.onnx",
        profile_file_prefix: "#{folder}/trace", providers: ["CPUExecutionProvider"],
        session_config_entries: { "session.intra_op.allow_spinning" => 0 }
      )
      assert_equal [[2, 3], 3], [tuned.inputs[0][:shape], tuned.to_tenure.threads]
      assert_equal [[[3, 5, 7]] * 2], tuned.run(nil, { x: [[1, 2, 3]] * 2 })
      assert_match %r{/trace.*\.json\z}, tuned.end_profiling
      assert_path_exists "#{folder}/fast.onnx"
    end
    assert_equal SUM.values, session("add", intra_op_num_threads: 0).run(nil, ADD)
    assert_refused("execution mode", error: ArgumentError) { session("add", execution_mode: :fast) }
    assert_refused("threads", error: ArgumentError) { session("add", threads: 1) }
  end

  def test_run_options
    add = session("add")
    assert_equal SUM.values,
                 add.run(nil, ADD, logid: "run", log_verbosity_level: 0, terminate: false)
    assert_refused("terminate flag", error: OnnxRuntime::Error) do
      add.run(nil, ADD, terminate: true)
    end
    assert_refused("output type", error: ArgumentError) { add.run(nil, ADD, output_type: :list) }
    sum, = add.run(nil, ADD.transform_values { Numo::DFloat.cast(_1) }, output_type: :numo)
    assert_equal [Numo::SFloat, SUM["sum"]], [sum.class, sum.to_a]
  end

  def test_a_log_level_shows_the_log
    assert_equal [true], in_process(<<~RUBY)
      require "stringio"
      require "tenure/onnxruntime"
      $stderr = StringIO.new
      OnnxRuntime::Model.new(made("add", :onnx), log_severity_level: 1, logid: "shown")
      report(wait_until { $stderr.string.include?("shown") })
    RUBY
  end

  def test_providers_are_those_of_the_python_package_that_run_operators
    expected, = capture("python", "-c",
                        "import onnxruntime as o; print(*o.get_available_providers())")
    assert_equal expected.split - %w[AzureExecutionProvider], session("add").providers
    assert_output("", "Provider not available: CUDAExecutionProvider\n") do
      assert_equal SUM.values, session("add", providers: %w[CUDAExecutionProvider]).run(nil, ADD)
    end
  end

  def test_ort_values
    x = OrtValue.from_array(IRISES[:x], element_type: :float)
    label, odds = session("classifier").run_with_ort_values(nil, { x: })
    assert_equal [true, "tensor(int64)", :int64, [2], "cpu", [0, 2]],
                 %i[tensor? data_type element_type shape device_name to_ruby].map { label.send(_1) }
    assert_equal [false, "seq(map(int64,tensor(float)))"], [odds.tensor?, odds.data_type]
    assert_equal [[0, 1, 2]] * 2, odds.to_ruby.map(&:keys)
    assert_equal [[7]], OrtValue.from_numo(Numo::Int16.cast([[7]])).numo.to_a
    assert_refused("element type: real", error: OnnxRuntime::Error) do
      OrtValue.from_shape_and_type([1], :real)
    end
  end

  def test_data_ptr
    value = OrtValue.from_shape_and_type([3], :int32)
    value.data_ptr.write_array_of_int32([4, 5])
    value.data_ptr.put_int32(8, 6)
    assert_equal [[4, 5, 6], [4, 5]], [value.to_ruby, value.data_ptr.read_array_of_int32(2)]
    assert_raises(IndexError) { value.data_ptr.read_array_of_double(2) }
    assert_raises(IndexError) { value.data_ptr.put_int32(12, 0) }
  end

  def test_datasets
    run = lambda do |name, x|
      model = OnnxRuntime::Model.new(OnnxRuntime::Datasets.example(name))
      model.predict({ model.inputs[0][:name] => x })
    end
    assert_equal [[2, 4], [6, 8], [10, 12]], run.call("mul_1.onnx", [[2, 2]] * 3)["Y"]
    assert_equal [0.5], run.call("sigmoid.onnx", [[[0] * 5] * 4] * 3)["y"].flatten.uniq
    assert_equal [0, 1, 2],
                 run.call("logreg_iris.onnx", [[4.6, 3.6], [5.5, 2.3], [7.7, 3]])["label"]
    assert_raises(ArgumentError) { OnnxRuntime::Datasets.example("../types.rb") }
  end

  def test_it_stands_in_for_an_installed_gem_and_uses_its_engine
    Dir.mktmpdir do |home|
      library = install_a_gem_with_an_engine(home)
      env = { "GEM_PATH" => "#{home}:", "TENURE_ONNXRUNTIME" => nil, "XDG_CACHE_HOME" => home }
      assert_equal [false, File.realpath(library), true], in_process(<<~RUBY, env:)
        require "tenure/onnxruntime"
        gem "onnxruntime"
        report(require("onnxruntime"), File.realpath(Tenure.start_engine(:onnx).library),
               OnnxRuntime::Model.new(made("add", :onnx)).predict(ADD) == SUM)
      RUBY
      assert_equal [false], in_process(<<~RUBY, env:)
        lib = Gem::Specification.find_by_name("onnxruntime").tap(&:activate).full_require_paths[0]
        require "tenure/onnxruntime"
        report(require(File.join(lib, "onnxruntime.rb")))
      RUBY
      assert_includes in_process(<<~RUBY, env:)[0], "already loaded"
        require "onnxruntime"
        begin; require "tenure/onnxruntime"; rescue LoadError => e; report(e.message) end
      RUBY
    end
  end

  def test_ffi_lib
    library = Tenure.start_engine(:onnx).library
    assert_equal [OnnxRuntime.lib_version],
                 in_process(<<~RUBY, env: { "TENURE_ONNXRUNTIME" => nil })
                   require "tenure/onnxruntime"
                   OnnxRuntime.ffi_lib = ["/nowhere/libonnxruntime.so", #{library.inspect}]
                   report(OnnxRuntime.lib_version)
                 RUBY
  end

  private

  def session(name, **options)
    keep_session(OnnxRuntime::InferenceSession.new(made(name, :onnx), **options))
  end

  def keep_session(session) = session.tap { keep(session.to_tenure) }

  # Laid out as the onnxruntime gem is.
  def install_a_gem_with_an_engine(home)
    root = "#{home}/gems/onnxruntime-0.11.2"
    FileUtils.mkdir_p(["#{root}/lib", "#{root}/vendor", "#{home}/specifications"])
    File.write("#{root}/lib/onnxruntime.rb", "module OnnxRuntime; InferenceSession = 1; end")
    File.write("#{home}/specifications/onnxruntime-0.11.2.gemspec",
               Gem::Specification.new("onnxruntime", "0.11.2").to_ruby)
    "#{root}/vendor/libonnxruntime.so".tap { File.symlink(Tenure.start_engine(:onnx).library, _1) }
  end
end
