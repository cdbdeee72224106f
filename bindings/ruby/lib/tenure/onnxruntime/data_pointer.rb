# frozen_string_literal: true

module OnnxRuntime
  # A tensor's bytes, with the usual methods of an FFI::Pointer. It keeps the tensor alive, checks
  # its bounds, and needs the ffi gem only for the methods that are not here.
  class DataPointer
    FORMATS = { float: "f", double: "d", int8: "c", int16: "s", int32: "l", int64: "q",
                uint8: "C", uint16: "S", uint32: "L", uint64: "Q" }.freeze
    private_constant :FORMATS

    def initialize(tensor)
      @tensor = tensor
    end

    def address = @tensor.address
    def size = @tensor.bytesize
    def null? = address.zero?

    def read_bytes(count) = @tensor.to_binary.byteslice(0, within(count))

    def write_bytes(bytes)
      rest = within(bytes.bytesize) < size ? @tensor.to_binary.byteslice(bytes.bytesize..) : ""
      @tensor.write(bytes.b << rest)
      self
    end

    FORMATS.each do |type, format|
      width = [0].pack(format).bytesize
      define_method(:"read_array_of_#{type}") do |count|
        read_bytes(count * width).unpack("#{format}*")
      end
      define_method(:"write_array_of_#{type}") { |values| write_bytes(values.pack("#{format}*")) }
    end

    # A real FFI::Pointer, which is also what lets this be passed to a function bound with FFI.
    def to_ptr
      require "ffi"
      ::FFI::Pointer.new(address).slice(0, size).tap do |pointer|
        pointer.instance_variable_set(:@tensor, @tensor)
      end
    end

    private

    def within(count)
      return count if count.between?(0, size)

      raise IndexError, "#{count} bytes are outside a tensor of #{size}"
    end

    def respond_to_missing?(name, _include_private)
      require "ffi"
      ::FFI::Pointer.public_method_defined?(name)
    rescue LoadError
      false
    end

    def method_missing(name, ...)
      respond_to_missing?(name, false) ? to_ptr.public_send(name, ...) : super
    end
  end
end
