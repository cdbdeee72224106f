# frozen_string_literal: true

require "fiddle"
require "strided.so"

# Any MemoryView that a test asks for, over its own copy of some values.
class Strided
  attr_reader :format, :shape, :strides, :bytesize, :memory

  def initialize(values, format, shape, strides, offset: 0)
    bytes = values.pack("#{format[/\A.[<>]?/]}*")
    @memory = Fiddle::Pointer.malloc(@bytesize = bytes.bytesize, Fiddle::RUBY_FREE)
    @memory[0, @bytesize] = bytes
    @format = format
    @shape = shape
    @strides = strides
    @offset = offset
  end

  def address = @memory.to_i + @offset
end
