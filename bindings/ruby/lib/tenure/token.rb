# frozen_string_literal: true

module Tenure
  # Cancels the runs that carry it, now and later. It takes no lock, so a trap may cancel it.
  class Token
    def initialize
      @cancelled = false
      @runs = {}
    end

    def cancel
      @cancelled = true
      @runs.dup.each_key { |id| Native.cancel(id) }
      self
    end

    def cancelled? = @cancelled

    private

    # For Model#predict. Each run has a token of the core's to itself, since an interrupt must
    # stop that run alone; the lambda links it to this one.
    def watch
      run = nil
      yield(lambda do |id|
        @runs[run = id] = true
        Native.cancel(id) if @cancelled
      end)
    ensure
      @runs.delete(run)
    end
  end
end
