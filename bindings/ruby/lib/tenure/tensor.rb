# frozen_string_literal: true

module Tenure
  # Elements in native memory, which runs read and write without converting them. It outlives the
  # model that made it, and exports a MemoryView.
  class Tensor
    class << self
      # +shared+ memory reaches an isolated model without a copy.
      def zeros(shape, dtype: :float32, shared: false)
        allocate.__send__(:fill_zeros, dtype, shape, shared)
      end

      # A tensor on a MemoryView's own memory, or on a packed String's as it is now. Where the
      # layout forces a copy, +owner+ is :tenure instead of :adopted.
      def borrow(source, dtype: nil, shape: nil)
        allocate.__send__(:fill, source, dtype, shape, true)
      end

      def _load(dumped)
        data, dtype, shape = Marshal.load(dumped) # rubocop:disable Security/MarshalLoad
        new(data, dtype:, shape:)
      end
    end

    # Copies anything that a run takes as an input. The dtype is the data's own, or else :float32.
    def initialize(data, dtype: nil, shape: nil)
      fill(data, dtype, shape, false)
    end

    def initialize_copy(original)
      super
      fill(original, nil, nil, false)
    end

    # Nested arrays; a scalar gives an array of one, where +to_ruby+ gives the element.
    def to_a = shape.empty? ? [to_ruby] : to_ruby

    def to_numo = NumoBridge.from_tensor(self)

    # A new tensor of another dtype. Floats are rounded, and integers never change.
    def convert(dtype) = Tensor.new(self, dtype:)

    alias close dispose

    def inspect = "#<#{self.class} #{disposed? ? 'disposed' : "#{dtype} #{shape}"}>"

    def _dump(_depth)
      Marshal.dump([dtype == :string ? [to_ruby].flatten : to_binary, dtype, shape])
    end
  end

  # Called by the extension.
  module Native
    # An input of a class that the extension does not know, as nested arrays or a new tensor.
    def self.coerce(object, dtype)
      return NumoBridge.to_input(object, dtype) if NumoBridge.array?(object)
      return object if object.is_a?(Numeric) || object.respond_to?(:to_str)
      return object.to_ary if object.respond_to?(:to_ary)

      object.is_a?(Enumerable) && !object.is_a?(IO) ? object.to_a : object
    end
  end
end
