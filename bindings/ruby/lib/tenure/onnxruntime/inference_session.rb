# frozen_string_literal: true

module OnnxRuntime
  # One ONNX model, with the methods of the Python package's class of this name.
  class InferenceSession
    OUTPUT_TYPES = { ruby: nil, numo: :numo, ort_value: :itself }.freeze
    TEXT_FIELDS = { description: :description, domain: :domain, graph_name: :graph_name,
                    graph_description: :graph_description, producer_name: :producer }.freeze
    private_constant :OUTPUT_TYPES, :TEXT_FIELDS

    def initialize(path_or_io, **options)
      @model = translate { Tenure.load(path_or_io, **Settings.session(**options)) }
      describe
    end

    def inputs = describe && @inputs
    def outputs = describe && @outputs

    def run(output_names, input_feed, output_type: :ruby, **options)
      reader = OUTPUT_TYPES.fetch(output_type) do
        raise ArgumentError, "Invalid output type: #{output_type}"
      end
      return run_with_ort_values(output_names, input_feed, **options).map(&reader) if reader

      predict(output_names, input_feed, :array, options)
    end

    def run_with_ort_values(output_names, input_feed, **options)
      results = predict(output_names, input_feed, :tensor, options)
      (output_names || @types.keys).zip(results).map do |name, value|
        OrtValue.new(value, @types[name.to_s])
      end
    end

    def modelmeta
      fields = translate { @model.metadata }
      { custom_metadata_map: fields[:custom],
        **TEXT_FIELDS.transform_values { |key| fields.fetch(key, +"") },
        version: fields.fetch(:version, (2**63) - 1).to_i }
    end

    def end_profiling = translate { @model.end_profiling }

    # Those that the library has, whether or not this session uses them.
    def providers = Settings.providers

    # Returns once the operating system has the session's memory back.
    def close = @model.dispose
    def closed? = @model.disposed?

    # The Tenure::Model underneath, for +memory+, +trim+, +suspend+ and the rest.
    def to_tenure = @model

    private

    # At first, and after a reload, which may change the shapes. A closed session keeps its last.
    def describe
      return self if @reloads == (reloads = @model.stats.reloads)

      _, input_specs, output_specs, weights = *@model.signature
      @inputs = input_specs.map { |spec| Types.node(spec) }
      @outputs = output_specs.map { |spec| Types.node(spec) }
      @types = output_specs.to_h { |spec| [spec.name, Types.of_present(spec)] }
      @refusal = Refusal.new(input_specs + weights, output_specs)
      @reloads = reloads
    rescue Tenure::DisposedError
      self
    end

    def predict(names, input_feed, form, options)
      feed = input_feed.transform_values { |value| value.is_a?(OrtValue) ? value.to_tenure : value }
      settings = Settings.run(**options) unless options.empty?
      return @model.predict(feed, as: form, settings:).values unless names

      names = names.map(&:to_s)
      @model.predict(feed, as: form, outputs: names.uniq, settings:).values_at(*names)
    rescue Tenure::Error => e
      describe
      raise Error, @refusal.message(e, names, feed, options)
    end

    def translate
      yield
    rescue Tenure::Error => e
      raise Error, e.message
    end
  end
end
