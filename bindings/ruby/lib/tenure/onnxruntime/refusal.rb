# frozen_string_literal: true

module OnnxRuntime
  # tenure checks a run before the engine sees it, and words its refusals differently. Apps match
  # on ONNX Runtime's words, so once a run has been refused, this finds which of them apply.
  class Refusal
    TERMINATED = "Exiting due to terminate flag being set to true."

    def initialize(inputs, outputs)
      @inputs = inputs.to_h { |spec| [spec.name, spec] }
      @outputs = outputs.map(&:name)
    end

    def message(error, output_names, feed, options)
      return TERMINATED if options[:terminate] && error.is_a?(Tenure::CancelledError)
      return error.message unless error.is_a?(Tenure::InvalidArgumentError)

      feed = feed.transform_keys(&:to_s)
      wrong_type(feed) ||
        [wrong_name(output_names.to_a, feed) || wrong_shape(feed), error.message]
          .compact.join(". ")
    end

    private

    def wrong_name(output_names, feed)
      required = @inputs.values.reject(&:optional).map(&:name)
      { "Unknown input" => feed.keys - @inputs.keys,
        "Invalid output name" => output_names - @outputs,
        "Missing Input" => required - feed.keys }
        .filter_map { |problem, names| "#{problem}: #{names[0]}" if names.any? }.first
    end

    def wrong_type(feed)
      name, tensor = feed.find do |key, value|
        value.is_a?(Tenure::Tensor) && @inputs.key?(key) && value.dtype != @inputs[key].dtype
      end
      name && "Unexpected input data type. Actual: (#{Types.of_tensor(tensor.dtype)}) , " \
              "expected: (#{Types.of_present(@inputs[name])})"
    end

    def wrong_shape(feed)
      feed.filter_map do |name, value|
        needed = @inputs[name].shape
        given = shape_of(value)
        next if needed.to_a.empty? || given.nil? # a scalar takes any shape
        next "Invalid rank for input: #{name}" if given.size != needed.size

        fits = needed.zip(given).all? { |size, actual| [-1, actual].include?(size) }
        "Got invalid dimensions for input: #{name}" unless fits
      end.first
    end

    def shape_of(value)
      return value.shape if value.respond_to?(:shape)
      return unless value.is_a?(Array)

      # Bounded, for an array that contains itself.
      Enumerator.produce(value) do |row|
        row[0] if row.is_a?(Array)
      end.first(64).grep(Array).map(&:size)
    end
  end
end
