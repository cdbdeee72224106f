# frozen_string_literal: true

module OnnxRuntime
  # The gem's session and run options, as tenure's.
  module Settings
    LOGGING = { log_severity_level: :log_level, log_verbosity_level: :log_verbosity,
                logid: :log_id }.freeze
    RUN = { **LOGGING, terminate: :terminate }.freeze
    SESSION = {
      **LOGGING,
      enable_cpu_mem_arena: :arena, enable_mem_pattern: :memory_pattern,
      execution_mode: :execution, graph_optimization_level: :optimization,
      free_dimension_overrides_by_denotation: :denotation,
      free_dimension_overrides_by_name: :dimension, inter_op_num_threads: :inter_threads,
      optimized_model_filepath: :save_optimized, session_config_entries: :config
    }.freeze
    CHOICES = { execution_mode: %i[sequential parallel],
                graph_optimization_level: %i[none basic extended all] }.freeze
    LEVELS = %i[debug info warn error].freeze
    CPU = "CPUExecutionProvider"
    # The providers whose names are not just capitalised.
    PROVIDERS = %w[ACL CANN CoreML CUDA MIGraphX NvTensorRTRTX OpenVINO QNN ROCM VitisAI VSINPU
                   WebGpu].to_h { |name| [name.downcase, name] }.freeze

    class << self
      def session(providers: [], intra_op_num_threads: nil, enable_profiling: false,
                  profile_file_prefix: nil, **options)
        CHOICES.each do |key, choices|
          next if options[key].nil? || choices.include?(options[key])

          raise ArgumentError, "Invalid #{key.to_s.tr('_', ' ')}"
        end
        onnx = rename(options, SESSION)
        onnx[:profile] = profile_file_prefix || "onnxruntime_profile_" if enable_profiling
        { engine: :onnx, engine_library: library, threads: intra_op_num_threads,
          delegates: delegates(providers), settings: { onnx: } }
      end

      def run(**options) = { onnx: rename(options, RUN) }

      def engine
        Tenure.start_engine(:onnx, library:)
      rescue Tenure::NoEngineError => e
        raise LoadError, e.message
      end

      def providers
        names = engine.delegates.map { |name| PROVIDERS[name] || name.capitalize }
        names.map { |name| "#{name}ExecutionProvider" } << CPU
      end

      private

      def library
        places = Array(OnnxRuntime.ffi_lib)
        places.find { |place| File.exist?(place) } || places.first
      end

      def rename(options, names)
        show_logs(options[:log_severity_level]) if options[:log_severity_level]
        options.transform_keys do |key|
          names.fetch(key) { raise ArgumentError, "unknown keyword: #{key.inspect}" }
        end
      end

      # Asking for a log level means wanting to see the log, which tenure otherwise keeps quiet.
      # Messages do not say whose they are, so the lowest level asked for holds for all.
      def show_logs(level)
        @shown = [*@shown, *LEVELS.drop(level.to_i.clamp(0..))].uniq
        @show_logs ||= Tenure.subscribe(:log) do |event|
          warn event.message if @shown.include?(event.level) && !Tenure.logger
        end
      end

      def delegates(wanted)
        wanted.take_while { |provider| provider != CPU }.filter_map do |provider|
          next { name: provider, required: true } if providers.include?(provider)

          warn "Provider not available: #{provider}"
        end
      end
    end
  end
end
