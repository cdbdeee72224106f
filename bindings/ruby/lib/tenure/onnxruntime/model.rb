# frozen_string_literal: true

module OnnxRuntime
  # An InferenceSession whose outputs come back by name.
  class Model
    def initialize(path_or_io, **session_options)
      @session = InferenceSession.new(path_or_io, **session_options)
      @output_names = @session.outputs.map { |output| output[:name].dup.freeze }
    end

    def predict(input_feed, output_names: nil, **run_options)
      results = @session.run(output_names, input_feed, **run_options)
      (output_names&.map(&:to_s) || @output_names).zip(results).to_h
    end

    def inputs = @session.inputs
    def outputs = @session.outputs
    def metadata = @session.modelmeta
    def close = @session.close
    def closed? = @session.closed?

    # The Tenure::Model underneath, for +memory+, +trim+, +suspend+ and the rest.
    def to_tenure = @session.to_tenure
  end
end
