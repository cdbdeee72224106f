# frozen_string_literal: true

module OnnxRuntime
  # A tensor, a sequence or a map that stays in native memory until it is read.
  class OrtValue
    class << self
      def from_array(input, element_type:)
        build { Tenure::Tensor.new(input, dtype: dtype(element_type)) }
      end

      def from_numo(array)
        raise Error, "Unsupported Numo type: #{array.class}" if array.is_a?(Numo::RObject)

        build { Tenure::Tensor.new(array) }
      end

      def from_shape_and_type(shape, element_type)
        build { Tenure::Tensor.zeros(shape, dtype: dtype(element_type)) }
      end

      private

      def dtype(element_type)
        dtype = Types.dtype(element_type)
        Tenure::Tensor.zeros([0], dtype:).dispose
        dtype
      rescue Tenure::InvalidArgumentError
        raise Error, "Unsupported element type: #{element_type}"
      end

      def build
        new(yield)
      rescue Tenure::Error => e
        raise Error, e.message
      end
    end

    # +value+ is a Tenure::Tensor, or an Array or a Hash with its +type+.
    def initialize(value, type = nil)
      @value = value
      @type = type
    end

    def tensor? = @value.is_a?(Tenure::Tensor)
    def data_type = tensor? ? Types.of_tensor(@value.dtype) : @type
    def element_type = Types.element(tensor.dtype)
    def shape = tensor.shape
    def device_name = "cpu"
    def to_ruby = read(@value, :to_ruby)
    def numo = read(@value, :to_numo)
    def data_ptr = DataPointer.new(tensor)
    def to_tenure = @value

    private

    def tensor = tensor? ? @value : raise(Error, "This is a #{data_type}, and not a tensor")

    def read(value, form)
      case value
      when Tenure::Tensor then value.public_send(form)
      when Array then value.map { |item| read(item, form) }
      else value.dup
      end
    end
  end
end
