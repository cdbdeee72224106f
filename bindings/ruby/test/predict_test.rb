# frozen_string_literal: true

require_relative "test_helper"

class PredictTest < TenureTest
  on_engines :by_name_or_position do |engine|
    model = model_of("add", engine)
    assert_equal SUM, model.predict({ "b" => ADD[:b], a: ADD[:a] })
    assert_equal SUM, model.call(ADD.values)
    assert_equal SUM, model.predict(ADD.transform_values(&:flatten))
  end

  on_engines :a_free_batch_size do |engine|
    model = model_of("batch", engine)
    [1, 3, 1].each do |rows|
      assert_equal [[3, 5, 7]] * rows, model.predict({ x: [[1, 2, 3]] * rows })["y"]
    end
  end

  on_engines :an_output_sized_by_its_data do |engine|
    model = model_of("positives", engine)
    assert_equal [[1, 3], [], [2]], [[1, -2, 3], [-1], [2, 0]].map { model.predict({ x: _1 })["y"] }
  end

  on_engines :the_authors_names_and_order do |engine|
    model = model_of("twelve", engine)
    expected = Array.new(12) { |n| ["output_#{n}", [[100 + n, 101 + n]]] }
    assert_equal expected, model.predict({ x: [[0, 1]] }).to_a
    assert_equal expected.values_at(10, 2),
                 model.predict({ x: [[0, 1]] }, outputs: %i[output_10 output_2]).to_a
    assert_equal [5, 6], model_of("odd_names", engine).predict({ "in/put:0": [1, 2] })['größe "1"']
  end

  def test_graph_order
    by_name, by_graph = %i[name graph].map do |order|
      model_of("twelve", :tflite, order:).predict({ x: [[0, 1]] })
    end
    assert_equal by_name, by_graph
    refute_equal by_name.keys, by_graph.keys
  end

  on_engines :signatures, ENGINES - [:onnx] do |engine|
    model = model_of("no_default", engine)
    assert_equal %w[double square], model.signatures.keys.sort
    assert_equal ["x"], model.signature(:square).inputs.map(&:name)
    assert_equal({ "y" => [6, 8] }, model.predict({ x: [3, 4] }, signature: :double))
    assert_equal({ "y" => [9, 16] }, model.predict({ x: [3, 4] }, signature: :square))
    assert_refused("double", "square") { model.predict({ x: [3, 4] }) }
  end

  on_engines :state, ENGINES - [:onnx] do |engine|
    model = model_of("counter", engine)
    total = -> { model.predict({ x: [2] })["total"][0] }
    assert_equal [2, 4, 6], [total.call, total.call, model.trim && total.call]
    assert_raises(Tenure::StatefulError) { model.suspend }
    assert_equal [2, 2], [model.reset && total.call, model.suspend(drop_state: true) && total.call]
  end

  on_engines :wrong_inputs_leave_the_model_usable do |engine|
    model = model_of("add", engine)
    assert_refused('"b"') { model.predict(ADD.slice(:a)) }
    assert_refused('"c"') { model.predict({ **ADD, c: [1] }) }
    assert_refused('"a"', "23", "24") { model.predict({ **ADD, a: "\0".b * 23 }) }
    assert_refused('"a"', "25", "24") { model.predict({ **ADD, a: "\0".b * 25 }) }
    assert_refused('"a"', "int32", "float32") do
      model.predict({ **ADD, a: Tenure::Tensor.zeros([2, 3], dtype: :int32) })
    end
    assert_refused("nope") { model.predict(ADD, outputs: "nope") }
    assert_refused("Hash") { model.predict(nil) }
    assert_refused("Hash") { model.predict([1, 2, 3]) }
    assert_refused("String or a Symbol") { model.predict({ 1 => 2 }) }
    assert_refused("Tenure::Token") { model.predict(ADD, token: 1) }
    assert_refused(":tensor") { model.predict(ADD, as: :numpy) }
    assert_equal SUM, model.predict(ADD)
  end

  on_engines :a_failure_inside_the_engine do |engine|
    model = model_of("fails", engine)
    assert_raises(Tenure::EngineFailedError) { model.predict({ index: [-100], x: [1, 2, 3, 4] }) }
    assert_equal [3], model.predict({ index: [2], x: [1, 2, 3, 4] })["y"]
  end

  on_engines :outputs_outlive_later_runs_and_the_model do |engine|
    model = model_of("batch", engine)
    first, second = [1, 2].map { |n| model.predict({ x: [[n] * 3] }, as: :tensor)["y"] }
    third = model.predict({ x: first }, as: :tensor)["y"]
    model.dispose
    assert_equal [[[3] * 3], [[5] * 3], [[7] * 3]], [first, second, third].map(&:to_a)
  end

  on_engines :into_the_callers_tensor do |engine|
    model = model_of("add", engine)
    sum = Tenure::Tensor.zeros([2, 3])
    2.times { assert_same sum, model.predict(ADD, into: { sum: })["sum"] }
    assert_equal SUM["sum"], sum.to_a
    assert_refused("sum") { model.predict(ADD, into: { sum: Tenure::Tensor.zeros([5]) }) }
    assert_refused("Tenure::Tensor") { model.predict(ADD, into: { sum: [] }) }
  end

  def test_the_engines_copies_are_reported
    strings = model_of("identity_string")
    x = Tenure::Tensor.new(["a"], dtype: :string)
    2.times { assert_includes([].tap { |copied| strings.predict({ x: }, copied:) }, "x") }
  end

  def test_sequences_maps_and_optionals
    assert_equal({ "y" => [[1], [2, 3], [4]], "length" => 3 },
                 model_of("sequence").predict({ x: [[1], [2, 3]], last: [4] }))
    assert_equal [[1, 0, 3]], model_of("map").predict({ x: { a: 1, "c" => 3 } })["y"]
    optional = model_of("optional")
    assert_equal({ "has" => true, "y" => [1, 2] }, optional.predict({ x: [1, 2] }))
    assert_equal({ "has" => false, "y" => nil }, optional.predict({ x: nil }))
    assert_refused('"x" at [1][0]') { model_of("sequence").predict({ x: [[1], ["2"]], last: [4] }) }
  end

  def test_a_classifiers_sequence_of_maps
    irises = [[5.1, 3.5, 1.4, 0.2], [6.3, 3.3, 6, 2.5]]
    labels, odds = model_of("classifier").predict({ x: irises }).values
    assert_equal [0, 2], labels
    assert_equal([0, 2], odds.map { |classes| classes.keys.find { |key| classes[key] > 0.9 } })
  end

  { "pose_landmark_heavy.tflite" => %i[tflite litert], "ocr_rec.onnx" => %i[onnx],
    "minilm.onnx" => %i[onnx] }.each do |file, engines|
    name = File.basename(file, ".*")
    on_engines "#{name}_agrees_with_python", engines do |engine|
      inputs, expected = recorded(name)
      outputs = Tenure.load(real(file), engine:, threads: 1) { |model| model.predict(inputs) }
      expected.each do |key, tensor|
        wanted = tensor.to_a.flatten
        worst = outputs.fetch(key).flatten.zip(wanted).map { |a, b| (a - b).abs }.max
        assert_operator worst, :<=, wanted.map(&:abs).max * 1e-3, key
      end
    end
  end

  def test_a_profile
    Dir.mktmpdir do |folder|
      model = model_of("add", settings: { onnx: { profile: File.join(folder, "run") } })
      model.predict(ADD, settings: { onnx: { log_id: "mine" } })
      assert_includes File.read(model.end_profiling), "model_run"
    end
  end

  private

  def recorded(name)
    folder = made("expected/#{name}")
    rows = File.readlines("#{folder}/index.tsv", chomp: true).map { |line| line.split("\t") }
    rows.partition { |stem,| stem.start_with?("input") }.map do |group|
      group.to_h do |stem, key, dtype, shape|
        bytes = File.binread("#{folder}/#{stem}.bin")
        [key, Tenure::Tensor.new(bytes, dtype:, shape: shape.split(",").map(&:to_i))]
      end
    end
  end
end
