# frozen_string_literal: true

# Debian has no Numo. Where it is installed the tests use it, and elsewhere this double of the
# few methods that tenure calls.
begin
  require "numo/narray"
rescue LoadError
  module Numo
    class NArray
      attr_reader :shape, :items

      def self.cast(nested)
        shape = Enumerator.produce(nested, &:first).take_while { _1.is_a?(Array) }.map(&:size)
        new(shape, nested.flatten)
      end

      def self.from_binary(bytes, shape) = new(shape, bytes.unpack(self::FORMAT))

      def initialize(shape, items)
        @shape = shape
        @items = items
      end

      def empty? = items.empty?
      def to_binary = items.pack(self.class::FORMAT).force_encoding("US-ASCII")
      def to_host = self
      def to_a = shape.drop(1).reverse.reduce(items) { |rows, size| rows.each_slice(size).to_a }
    end

    { SFloat: "f*", DFloat: "d*", SComplex: nil, DComplex: nil, Int8: "c*", Int16: "s*",
      Int32: "l*", Int64: "q*", UInt8: "C*", UInt16: "S*", UInt32: "L*", UInt64: "Q*",
      Bit: nil, RObject: nil }.each do |name, format|
      const_set(name, Class.new(NArray)).const_set(:FORMAT, format)
    end
  end
end
