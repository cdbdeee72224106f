# frozen_string_literal: true

module Tenure
  # Ruby's spelling of options, turned into the plain forms that the extension reads.
  module Options
    ORDERS = { name: Native::ORDER_NAME, graph: Native::ORDER_GRAPH }.freeze
    SWITCHES = { true => 1, false => 0 }.freeze
    CACHING = { nil => nil, false => Native::CACHE_OFF, true => Native::CACHE_ON }.freeze
    LONGEST_PATH = 4096

    class << self
      def source(source)
        case source
        when String then bytes?(source) ? { bytes: source } : { path: source }
        when File then { bytes: source.binmode.read, folder: folder_of(source) }
        else
          if source.respond_to?(:to_path) && !source.respond_to?(:eof?)
            return { path: source.to_path }
          end
          return { bytes: source.read } if source.respond_to?(:read)

          invalid("A model comes from a path, an IO or a binary String, not #{source.class}")
        end
      end

      def load(engine: nil, engine_library: nil, threads: nil, delegates: nil, settings: nil,
               order: :name, isolate: false, pinned: false, map: false, memory_cap: nil,
               idle_timeout: nil, name: nil, folder: nil, cache: nil)
        { engine:, isolate:, pinned:, map:, name:, threads:, memory_cap:, idle_timeout:,
          engine_library: path(engine_library), folder: path(folder), **cache(cache),
          delegates: delegates && delegates(delegates), settings: settings && settings(settings),
          order: ORDERS.fetch(order) { invalid("order must be :name or :graph") } }
      end

      # { onnx: { a: 1 } } and { "onnx.a" => 1 } are both [["onnx.a", "1"]]. A list repeats its key.
      def settings(hash, prefix = nil)
        invalid("settings must be a Hash, not #{hash.class}") unless hash.is_a?(Hash)
        hash.compact.flat_map do |key, value|
          next settings(value, "#{prefix}#{key}.") if value.is_a?(Hash)

          [value].flatten(1).map { |each| ["#{prefix}#{key}", SWITCHES.fetch(each, each).to_s] }
        end
      end

      def token(token)
        token.is_a?(Token) ? token : invalid("token must be a Tenure::Token, not #{token.class}")
      end

      def path(path) = path && File.path(path)

      def suspend_flags(hold, drop_state)
        (hold ? Native::SUSPEND_HOLD : 0) | (drop_state ? Native::SUSPEND_DROP_STATE : 0)
      end

      def resume_flags(lazy) = lazy ? Native::RESUME_LAZY : 0

      def invalid(message) = raise(Native.error("TN_INVALID_ARGUMENT", message))

      private

      # The encoding cannot tell: paths can be binary, and File.read gives models as UTF-8. But
      # every model holds control characters, and almost no path does.
      def bytes?(string)
        return true if string.empty? || string.bytesize > LONGEST_PATH

        raw = string.b
        raw.include?("\0") || (raw.match?(/[\x01-\x1f]/n) && !File.exist?(string))
      end

      # For external data. A file that was opened by its descriptor has no path.
      def folder_of(file)
        File.dirname(file.path) if file.path && File.exist?(file.path)
      rescue IOError
        nil
      end

      def cache(given)
        return { cache: CACHING[given] } if CACHING.key?(given)
        return { cache_folder: path(given) } if given.is_a?(String) || given.respond_to?(:to_path)

        invalid("cache must be true, false or a folder, not #{given.inspect}")
      end

      def delegates(list)
        (list.is_a?(Array) ? list : [list]).map do |each|
          each.is_a?(Hash) ? delegate(**each) : delegate(name: each)
        end
      end

      def delegate(name:, required: false, settings: {})
        { name: name.to_s, required:, settings: settings(settings) }
      end
    end
  end
end
