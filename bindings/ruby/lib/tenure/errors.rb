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
  class NoMemoryError < Error; end
  class OverBudgetError < Error; end
  class CancelledError < Error; end
  class TimedOutError < Error; end
  class SuspendedError < Error; end
  class StatefulError < Error; end
  class StateLostError < Error; end
  class ModelChangedError < Error; end
  class ForkedError < Error; end
  class CrashedError < Error; end
  class BusyError < Error; end
  class ShutDownError < Error; end

  # The extension's own methods, and what it calls back.
  module Native
    # "TN_TIMED_OUT" is a TimedOutError. A newer library may have a status with no class here.
    ERRORS = Error.subclasses.to_h do |error|
      words = error.name.delete_prefix("Tenure::").delete_suffix("Error").scan(/[A-Z][a-z]*/)
      ["TN_#{words.join('_').upcase}", error]
    end.freeze

    def self.error(code, message) = ERRORS.fetch(code, Error).new(message, code)
  end
end
