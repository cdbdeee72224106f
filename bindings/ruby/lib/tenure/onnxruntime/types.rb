# frozen_string_literal: true

module OnnxRuntime
  # ONNX Runtime's spelling of types and shapes.
  module Types
    ELEMENTS = { float32: :float, float64: :double }.freeze

    class << self
      def element(dtype) = ELEMENTS.fetch(dtype) { dtype.to_s.delete("_").to_sym }

      def dtype(element) = ELEMENTS.key(element) || element

      def of_tensor(dtype) = "tensor(#{element(dtype)})"

      def of_spec(spec)
        spec.optional ? "optional(#{of_present(spec)})" : of_present(spec)
      end

      def of_present(spec)
        case spec.kind
        when :sequence then "seq(#{of_spec(spec.item)})"
        when :map then "map(#{element(spec.dtype)},#{of_spec(spec.item)})"
        else of_tensor(spec.dtype)
        end
      end

      # An entry of +inputs+ or +outputs+. A free dimension is its name, or else -1.
      def node(spec)
        shape = spec.shape.to_a.zip(spec.dim_names.to_a).map do |size, name|
          (name if size.negative?) || size
        end
        { name: spec.name, type: of_spec(spec), shape: }
      end
    end
  end
end
