# frozen_string_literal: true

module Tenure
  # What Tenure.subscribe returns.
  class Subscription
    def initialize(&ending)
      @ending = ending
    end

    # No further event is delivered. Safe to call again.
    def cancel
      @ending.call
      nil
    end
  end

  # Hands events to subscribers, on one thread that starts with the first.
  module Events
    KINDS = { trimmed: 1, suspended: 2, resumed: 4, log: 8, reloaded: 16 }.freeze
    # Named after Logger's methods.
    LEVELS = %i[debug info warn error].freeze

    # Threads do not survive a fork.
    module Restart
      def _fork = super.tap { |pid| Events.restart if pid.zero? }
      def daemon(...) = super.tap { Events.restart }
    end

    @lock = Mutex.new
    @subscribers = {}.freeze
    @listeners = {}

    class << self
      def subscribe(kinds, block)
        unknown = kinds - KINDS.keys
        Options.invalid("#{unknown[0].inspect} is not one of #{KINDS.keys}") if unknown.any?
        Process.singleton_class.prepend(Restart)
        key = Object.new
        change { |all| all.merge(key => [kinds.empty? ? KINDS.keys : kinds, block]) }
        Subscription.new { change { |all| all.except(key) } }
      end

      # The events that were waiting are the parent's.
      def restart
        Native.take_events(false)
        start unless @subscribers.empty?
      end

      private

      def change
        @lock.synchronize do
          Native.take_events(false) if @subscribers.empty?
          @subscribers = yield(@subscribers).freeze
          listen(@subscribers.values.flat_map(&:first))
          start unless @subscribers.empty? || @thread&.alive?
        end
      end

      def listen(kinds)
        (@listeners.keys - kinds).each { |kind| Native.stop_listening(@listeners.delete(kind)) }
        kinds.each { |kind| @listeners[kind] ||= Native.listen_to(KINDS[kind]) }
      end

      def start
        @thread = Thread.new do
          Thread.handle_interrupt(Object => :immediate) do
            loop { Native.take_events(true).each { |raw| deliver(event(*raw)) } }
          end
        end
        @thread.name = "tenure events"
        @thread.thread_variable_set(:fork_safe, true) # or Puma warns of it when it preloads
      end

      def event(bit, id, message, level, bytes)
        kind = KINDS.key(bit)
        return Event.new(kind, nil, message, LEVELS[level]).freeze if kind == :log

        Event.new(kind, id, message, nil, bytes).freeze
      end

      def deliver(event)
        @subscribers.each_value do |kinds, block|
          block.call(event) if kinds.include?(event.kind)
        rescue StandardError => e
          warn "A subscriber to tenure's events raised #{e.full_message(highlight: false)}"
        end
      end
    end
  end
end
