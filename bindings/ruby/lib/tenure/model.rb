# frozen_string_literal: true

module Tenure
  # A loaded model, from Tenure.load. Any thread may use it. A +dup+ is the same model, and
  # Marshal carries what it takes to load it again.
  class Model
    private_class_method :new

    def self._load(recipe)
      EngineFolders.add_defaults
      Native.load({ recipe: })
    end

    # Runs the model on a Hash of inputs by name, or an Array by position, and returns a Hash of
    # outputs in the model's order.
    def predict(inputs, outputs: nil, signature: nil, as: :array, into: nil, timeout: nil,
                token: nil, settings: nil, copied: nil)
      arguments = [inputs, outputs && Array(outputs), signature, tensors?(as), into&.to_hash&.to_a,
                   timeout, settings && Options.settings(settings), copied]
      return run(*arguments, nil) unless token

      Options.token(token).__send__(:watch) { |watcher| run(*arguments, watcher) }
    end
    alias call predict

    # The Signature that a run naming +key+ would use.
    def signature(key = nil) = signatures.fetch(signature_key(key&.to_s))
    def signatures = info.signatures
    def inputs = signature.inputs
    def outputs = signature.outputs
    def metadata = info.metadata
    def packed_files = info.packed_files
    def delegates = info.delegates
    def name = info.name
    def path = info.path
    def engine = info.engine
    def engine_version = info.engine_version
    def threads = info.threads
    def stateful? = info.stateful
    def isolated? = info.isolated
    def prepared? = info.prepared
    def unprepared = info.unprepared
    def disposed? = state == :disposed

    # Gives back scratch memory. Weights and state stay.
    def trim = act(Native::ACTION_TRIM, 0)

    # Gives back everything. The next run loads the model again, unless +hold+.
    def suspend(hold: false, drop_state: false)
      act(Native::ACTION_SUSPEND, Options.suspend_flags(hold, drop_state))
    end

    # Lifts a hold, and unless +lazy+ loads the model again now.
    def resume(lazy: false) = act(Native::ACTION_RESUME, Options.resume_flags(lazy))

    # Returns a stateful model to the state that it was loaded with.
    def reset = act(Native::ACTION_RESET, 0)

    # Reads the path again, and swaps to that version between runs. It must have the same inputs
    # and outputs. If it is refused, the old one goes on serving.
    def reload = act(Native::ACTION_RELOAD, 0)

    # Puts the model in the cache now, and not later in the background. Runs go on meanwhile.
    def prepare = act(Native::ACTION_PREPARE, 0)

    # Waits for the runs in progress, or stops them if +cancel+, and returns once the operating
    # system has the memory back. Safe to call again.
    def dispose(cancel: false)
      Native.act(self, Native::ACTION_DISPOSE, cancel ? Native::DISPOSE_CANCEL : 0)
    end
    alias close dispose
    alias closed? disposed?

    def ==(other) = other.is_a?(Model) && id == other.id
    alias eql? ==
    def hash = id.hash

    def inspect
      "#<#{self.class} #{name.inspect} #{engine} #{state}>"
    rescue Error
      "#<#{self.class} disposed>"
    end

    def _dump(_depth) = recipe

    private

    def act(action, flags)
      Native.act(self, action, flags)
      self
    end

    def tensors?(form)
      return false if form == :array

      form == :tensor || Options.invalid("as must be :array or :tensor, not #{form.inspect}")
    end
  end
end
