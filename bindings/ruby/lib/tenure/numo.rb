# frozen_string_literal: true

module Tenure
  # Numo's arrays, for an app that has loaded Numo itself. Both directions go through packed bytes.
  module NumoBridge
    CLASS_NAMES = {
      float32: :SFloat, float64: :DFloat, complex64: :SComplex, complex128: :DComplex,
      int8: :Int8, int16: :Int16, int32: :Int32, int64: :Int64,
      uint8: :UInt8, uint16: :UInt16, uint32: :UInt32, uint64: :UInt64
    }.freeze

    class << self
      def array?(object) = defined?(::Numo::NArray) && object.is_a?(::Numo::NArray)

      # The extension converts the result to the +wanted+ dtype, checking every element.
      def to_input(array, wanted)
        dtype, = CLASS_NAMES.find { |_, name| array.is_a?(::Numo.const_get(name)) }
        return Tensor.new([], dtype: wanted || dtype, shape: array.shape) if array.empty?
        return Tensor.borrow(packed(array), dtype:, shape: array.shape) if dtype

        array.is_a?(::Numo::Bit) ? Tensor.new(array.to_a, dtype: wanted || :bool) : array.to_a
      end

      def from_tensor(tensor)
        raise LoadError, 'to_numo needs require "numo/narray" first' unless defined?(::Numo::NArray)
        return ::Numo::RObject.cast(tensor.to_ruby) if tensor.dtype == :string

        name = tensor.dtype == :bool ? :UInt8 : CLASS_NAMES[tensor.dtype]
        return from_tensor(tensor.convert(:float32)) unless name

        type = ::Numo.const_get(name)
        return type.new(*tensor.shape) if tensor.size.zero?

        type.from_binary(tensor.to_binary, tensor.shape)
      end

      private

      # Numo labels its bytes as US-ASCII.
      def packed(array) = array.to_host.to_binary.b
    end
  end
end
