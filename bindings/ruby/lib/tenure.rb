# frozen_string_literal: true

require_relative "tenure/errors"
require_relative "tenure/structs"
require "tenure/#{RUBY_VERSION[/\d+\.\d+/]}/native.so" # a prebuilt gem has one for each Ruby
require_relative "tenure/engine_folders"
require_relative "tenure/events"
require_relative "tenure/model"
require_relative "tenure/numo"
require_relative "tenure/options"
require_relative "tenure/tensor"
require_relative "tenure/token"

# Runs TFLite, LiteRT, ONNX Runtime and TensorFlow models, and gives the memory back.
module Tenure
  private_constant :Native, :EngineFolders, :Events, :Info, :NumoBridge, :Options

  class << self
    # The Logger that is given the engines' messages, which otherwise go nowhere.
    attr_reader :logger

    # Loads a model from a path, an IO or its bytes. With a block, it yields the model, disposes
    # it however the block ends, and returns the block's value.
    def load(source, **options)
      EngineFolders.add_defaults
      model = Native.load(Options.source(source).merge(Options.load(**options).compact))
      return model unless block_given?

      yield model
    ensure
      model.dispose if model && block_given?
    end

    # Every live model of the process, oldest first.
    def models = Native.model_ids.filter_map { |id| Native.find(id) }

    # Trims every live model.
    def trim_all = Native.act(nil, Native::ACTION_TRIM, 0)

    # Suspends every live model. One with state is trimmed instead, unless +drop_state+.
    def suspend_all(hold: false, drop_state: false)
      Native.act(nil, Native::ACTION_SUSPEND, Options.suspend_flags(hold, drop_state))
    end

    # Resumes every live model.
    def resume_all(lazy: false)
      Native.act(nil, Native::ACTION_RESUME, Options.resume_flags(lazy))
    end

    # Limits what all models hold together, in bytes or as a share of the container's memory.
    # With neither, it lifts the limit.
    def set_budget(bytes = nil, share: nil) = Native.set_budget(bytes, share)

    # Calls the block, on a thread of its own, with each Event of these kinds, or of all.
    def subscribe(*kinds, &block)
      raise ArgumentError, "subscribe needs a block" unless block

      Events.subscribe(kinds, block)
    end

    def logger=(logger)
      @logging&.cancel
      @logger = logger
      @logging = logger && subscribe(:log) do |event|
        logger.public_send(event.level, "tenure") { event.message }
      end
    end

    # Adds a place to look for engines, such as one made by `tenure engines install --dir`.
    def add_engine_folder(folder) = Native.add_engine_folder(File.expand_path(folder))

    # Finds and starts an engine as a load would, and describes it.
    def start_engine(name, library: nil)
      EngineFolders.add_defaults
      Engine.new(*Native.start_engine(name, Options.path(library)))
    end
  end
end
