# frozen_string_literal: true

module Tenure
  # The base of every failure that tenure reports.
  class Error < StandardError
    # The C status, such as "TN_DISPOSED".
    attr_reader :code

    def initialize(message = nil, code = nil)
      super(message)
      @code = code
    end
  end

  class DisposedError < Error; end
  class InvalidArgumentError < Error; end
  class NotFoundError < Error; end
  class BadModelError < Error; end
  class UnsupportedError < Error; end
  class NoEngineError < Error; end
  class EngineFailedError < Error; end
  class OutOfMemoryError < Error; end
  class OverBudgetError < Error; end
  class CancelledError < Error; end
  class TimedOutError < Error; end
  class SuspendedError < Error; end
  class StatefulError < Error; end
  class StateLostError < Error; end
  class ModelChangedError < Error; end
  class ForkedError < Error; end
  class CrashedError < Error; end
  class ShutDownError < Error; end

  # The extension's own methods, and what it calls back.
  module Native
    ERRORS = {
      "TN_DISPOSED" => DisposedError, "TN_INVALID_ARGUMENT" => InvalidArgumentError,
      "TN_NOT_FOUND" => NotFoundError, "TN_BAD_MODEL" => BadModelError,
      "TN_UNSUPPORTED" => UnsupportedError, "TN_NO_ENGINE" => NoEngineError,
      "TN_ENGINE_FAILED" => EngineFailedError, "TN_NO_MEMORY" => OutOfMemoryError,
      "TN_OVER_BUDGET" => OverBudgetError, "TN_CANCELLED" => CancelledError,
      "TN_TIMED_OUT" => TimedOutError, "TN_SUSPENDED" => SuspendedError,
      "TN_STATEFUL" => StatefulError, "TN_STATE_LOST" => StateLostError,
      "TN_MODEL_CHANGED" => ModelChangedError, "TN_FORKED" => ForkedError,
      "TN_CRASHED" => CrashedError, "TN_SHUT_DOWN" => ShutDownError
    }.freeze

    def self.error(code, message) = ERRORS.fetch(code, Error).new(message, code)
  end
end
