# frozen_string_literal: true

require "bigdecimal"
require_relative "support/numo"
require_relative "support/strided_view"
require_relative "test_helper"

class ConversionTest < TenureTest
  Tensor = Tenure::Tensor
  INTEGERS = [8, 16, 32, 64].flat_map do |bits|
    [[:"int#{bits}", [-(2**(bits - 1)), (2**(bits - 1)) - 1]], [:"uint#{bits}", [0, (2**bits) - 1]]]
  end.to_h.freeze
  SAMPLES = {
    **INTEGERS,
    float32: [0.5, -Float::INFINITY, 2.0**127], float64: [0.1, Float::MAX, Float::MIN],
    float16: [0.5, -65_504.0], bfloat16: [0.5, 2.0**100], bool: [true, false],
    complex64: [Complex(1.0, -2.5)], complex128: [Complex(0.1, 0.2)],
    string: ["", "größe", "a\0b", "\xFF\xFE".b]
  }.freeze
  LACKING = { onnx: %i[complex64 complex128], litert: %i[complex128] }.freeze

  on_engines :every_dtype_makes_the_round_trip do |engine|
    SAMPLES.except(*LACKING[engine]).each do |dtype, values|
      load_made("identity_#{dtype}", engine) do |model|
        [values, []].each { |x| assert_equal x.inspect, model.predict({ x: })["y"].inspect, dtype }
      end
    end
    assert_equal({ "y" => 3.0 }, model_of("scalar", engine).predict({ x: 2 }))
  end

  def test_narrow_types
    { int4: [-8, 7, 3], uint4: [0, 15, 1], int2: [-2, 1, 0], uint2: [3, 0, 1],
      float4_e2m1fn: [-6, 0.5, 0], float8_e4m3fn: [448, -0.5], float8_e5m2: [57_344, -0.5],
      float8_e8m0fnu: [2.0**127, 0.25] }.each do |dtype, values|
      assert_equal values, Tensor.new(values, dtype:).to_a
      assert_refused("[1]", dtype.to_s) { Tensor.new([1, (values.max * 2) + 16], dtype:) }
    end
    inputs = { "int4:0": [-8, 7, 3], "qint8:0": [1] }
    assert_equal [-8, 7, 3], keep(Tenure.load(made("rare.pb"))).predict(inputs)["widened:0"]
  end

  def test_integers_one_past_each_end_are_refused
    INTEGERS.each do |dtype, (lowest, highest)|
      [lowest - 1, highest + 1, 2**200, -(2**200)].each do |value|
        assert_refused("[1]", value.to_s, "range for #{dtype}") { Tensor.new([0, value], dtype:) }
      end
    end
  end

  def test_errors_say_where
    model = model_of("batch")
    { [[1, 2, 3], [4, 5]] => '"x" at [1] is ragged: it has 2 items',
      [[1, 2, 3], 4] => '"x" at [1] is ragged', [[1, [2], 3]] => '"x" at [0][1] is ragged',
      [[1, 2, 3], [4, "5", 6]] => '"x" at [1][1] needs a number for float32, but got String',
      [[1, 2, nil]] => "[0][2] needs a number for float32, but got nil",
      [[1e300, 0, 0]] => "[0][0] is 1.0e+300, which is out of range for float32",
      [[1, 2, Complex(0, 1)]] => "got Complex", [[true, 0, 0]] => "got TrueClass",
      "1, 2, 3, 4.0" => "got text", Object.new => "got Object" }.each do |x, message|
      assert_refused(message) { model.predict({ x: }) }
    end
    assert_refused("BasicObject") { model.predict({ x: BasicObject.new }) }
    assert_refused("contains itself") { model.predict({ x: [].tap { _1 << _1 } }) }
    vast = (1..9).reduce(0) { |row, _| [row] * 999 }
    assert_refused("more elements") { model.predict({ x: vast }) }
    assert_refused("[1]", "2.5") { Tensor.new([2.0, 2.5], dtype: :int32) }
    assert_refused("NaN") { Tensor.new([Float::NAN], dtype: :int32) }
    assert_refused("true or false") { Tensor.new([2], dtype: :bool) }
    assert_refused("a String") { Tensor.new([1], dtype: :string) }
    assert_refused("float16") { Tensor.new([1e6], dtype: :float16) }
  end

  def test_other_numbers_lists_and_encodings
    assert_equal [0.5, 0.25, 2.0**70], Tensor.new([1/2r, BigDecimal("0.25"), 2**70]).to_a
    assert_equal [2, 3], Tensor.new([2.0, 3r], dtype: :uint8).to_a
    assert_equal [[3, 5, 7]], model_of("batch").predict({ x: 1..3 })["y"]
    texts = ["é".encode("ISO-8859-1"), "é".encode("UTF-16LE"), :é]
    assert_equal %w[é é é], Tensor.new(texts, dtype: :string).to_a
  end

  def test_random_shapes_agree_with_pack
    random = Random.new(6)
    200.times do
      shape = Array.new(random.rand(1..4)) do
        random.rand(1..(random.rand(9).zero? ? 300 : 4))
      end.first(3)
      next if shape.reduce(:*) > 50_000

      flat = Array.new(shape.reduce(:*)) { random.rand(-(2**63)...(2**63)) }
      nested = shape.drop(1).reverse.reduce(flat) { |rows, size| rows.each_slice(size).to_a }
      tensor = Tensor.new(nested, dtype: :int64)
      assert_equal [shape, flat.pack("q*"), nested], [tensor.shape, tensor.to_binary, tensor.to_a]
    end
  end

  def test_floats_of_every_size_round_as_pack_does
    floats = Random.new(7).bytes(80_000).unpack("d*").select { |float| float.abs < 3e38 }
    floats += floats.map { |float| float * 1e30 % 1000 } + [0.0, -0.0, 7, -Float::INFINITY, 2]
    assert_equal floats.pack("f*"), Tensor.new(floats).to_binary
  end

  def test_floats_of_every_size_are_read_as_unpack_does
    packed = Random.new(8).bytes(80_000)
    assert_equal packed.unpack("f*").inspect, Tensor.new(packed).to_a.inspect
  end

  def test_an_odd_float_anywhere_in_a_long_row
    40.times do |place|
      row = ->(odd) { Array.new(40) { |i| i == place ? odd : i + 0.5 } }
      [0.0, -0.0, 3, 1/4r, 1e-45, 1e-300, Float::INFINITY, Float::NAN].map(&row).each do |floats|
        assert_equal floats.pack("f*").unpack("f*").inspect, Tensor.new(floats).to_a.inspect
      end
      [1e39, nil].each { |odd| assert_refused("[#{place}]") { Tensor.new(row.call(odd)) } }
    end
  end

  def test_an_element_that_empties_its_own_array
    row = [1, nil, 3, 4]
    row[1] = Class.new(Numeric) { define_method(:to_f) { row.clear && 2.0 } }.new
    assert_refused("[2] was removed") { Tensor.new(row) }
  end

  on_engines :packed_strings do |engine|
    model = model_of("batch", engine)
    [1, 30_000].each do |rows|
      packed = [1, 2, 3].pack("f*") * rows
      assert_equal [[3, 5, 7]] * rows, model.predict({ x: packed })["y"]
      assert_equal [[3, 5, 7]] * rows, model.predict({ x: "?#{packed}".b.byteslice(1..) })["y"]
      refute_predicate packed, :frozen?
    end
    assert_refused('"x"', "13 bytes") { model.predict({ x: "\0".b * 13 }) }
  end

  on_engines :views_give_the_answer_of_their_contiguous_copy do |engine|
    model = model_of("batch", engine)
    values = (1..6).to_a
    [Strided.new(values, "f", [2, 3], [12, 4]), Strided.new(values, "g", [2, 3], [12, 4]),
     Strided.new(values, "e", [6], [4]), Strided.new([1, 4, 2, 5, 3, 6], "f", [2, 3], [4, 8]),
     Strided.new(values.reverse, "f", [2, 3], [-12, -4], offset: 20),
     Strided.new(values.flat_map { [_1, 0] }, "f", [2, 3], [24, 8]),
     Strided.new(values, "f", [6], [4]).memory].each do |x|
      assert_equal [[3, 5, 7], [9, 11, 13]], model.predict({ x: })["y"]
    end
    assert_refused("float64") { model.predict({ x: Strided.new(values, "d", [2, 3], [24, 8]) }) }
    assert_refused("fff") { model.predict({ x: Strided.new(values, "fff", [2], [12]) }) }
    assert_equal 0, Strided.open_views
  end

  def test_view_formats
    { "c" => :int8, "S" => :uint16, "s>" => :int16, "n" => :uint16, "l<" => :int32, "V" => :uint32,
      "q>" => :int64, "Q" => :uint64, "G" => :float64 }.each do |format, dtype|
      tensor = Tensor.new(Strided.new([1, 2], format, [2], [[0].pack(format).bytesize]))
      assert_equal [dtype, [1, 2]], [tensor.dtype, tensor.to_a], format
    end
    assert_equal [Complex(1, 2)], Tensor.new(Strided.new([1, 2], "dd", [1], [16])).to_a
  end

  def test_a_borrowed_view_is_shared_until_the_tensor_goes
    source = Strided.new([1, 2], "f", [2], [4])
    tensor = Tensor.borrow(source)
    source.memory[0, 4] = [9].pack("f")
    assert_equal [:adopted, [9, 2], 1], [tensor.owner, tensor.to_a, Strided.open_views]
    tensor.dispose
    assert_equal 0, Strided.open_views
    assert_equal :tenure, Tensor.borrow(Strided.new([1, 2], "g", [2], [4])).owner
  end

  def test_a_borrowed_string_is_safe_from_its_owner
    bytes = [1, 2].pack("f*") * 100
    tensor = Tensor.borrow(bytes, shape: [-1, 2])
    bytes.setbyte(3, 0)
    bytes.clear
    GC.start
    assert_equal [:adopted, [[1, 2]] * 100], [tensor.owner, tensor.to_a]
    assert_refused("read-only") { tensor.write([0] * 200) }
  end

  def test_a_view_of_a_tensor_outlives_it
    tensor = Tensor.new([[1, 2, 3]] * 100_000, dtype: :int32)
    Fiddle::MemoryView.export(tensor) do |view|
      tensor.dispose
      assert_equal ["l", [100_000, 3], 3], [view.format, view.shape, view[99_999, 2]]
    end
    assert_refused("Tensor was disposed!", error: Tenure::DisposedError) { tensor.to_a }
    assert_raises(Tenure::DisposedError) { model_of("batch").predict({ x: tensor }) }
    assert_raises(ArgumentError) { Fiddle::MemoryView.new(tensor) }
  end

  def test_a_tensors_own_methods
    tensor = Tensor.new([1, 2, 3, 4], dtype: :int16, shape: [2, -1])
    copy = tensor.dup
    tensor.write([5, 6, 7, 300])
    assert_equal [[[5, 6], [7, 300]], 4, 8], [tensor.to_a, tensor.size, tensor.bytesize]
    assert_equal [[1.0, 2.0], [3.0, 4.0]].inspect, copy.convert(:float64).to_a.inspect
    assert_equal "#<Tenure::Tensor int16 [2, 2]>", tensor.inspect
    assert_refused("300") { tensor.convert(:int8) }
    assert_refused("[2, 2]", "[1, 4]") { tensor.write([[1, 2, 3, 4]]) }
    assert_refused("dtype") { Tensor.zeros([1], dtype: :float) }
    [tensor, Tensor.new("one", dtype: :string),
     Tensor.new([%w[a b]], dtype: :string)].each do |each|
      assert_equal each.to_ruby, Marshal.load(Marshal.dump(each)).to_ruby
    end
  end

  def test_numo
    model = model_of("batch")
    [Numo::SFloat, Numo::DFloat, Numo::Int32].each do |type|
      y = model.predict({ x: type.cast([[1, 2, 3]]) }, as: :tensor)["y"].to_numo
      assert_equal [Numo::SFloat, [[3, 5, 7]]], [y.class, y.to_a]
    end
    assert_refused('"x"', "300") do
      model_of("identity_int8").predict({ x: Numo::Int32.cast([300]) })
    end
    assert_equal [true, false], Tensor.new(Numo::Bit.cast([1, 0])).to_a
    assert_equal %w[a b], Tensor.new(Numo::RObject.cast(%w[a b]), dtype: :string).to_numo.to_a
  end
end
