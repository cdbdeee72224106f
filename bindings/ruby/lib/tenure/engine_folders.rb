# frozen_string_literal: true

module Tenure
  # Where a Ruby app keeps engines: its own vendor/tenure, and the onnxruntime gem's vendor.
  module EngineFolders
    class << self
      # At the first use of an engine, so that folders which the app added come first.
      def add_defaults
        return if @added

        [app_folder, onnxruntime_gem_folder].compact.each do |folder|
          Tenure.add_engine_folder(folder)
        end
        @added = true
      end

      private

      # Beside the Gemfile in use, and so never just the working directory.
      def app_folder
        gemfile = ENV.fetch("BUNDLE_GEMFILE", "")
        folder = File.expand_path("../vendor/tenure", gemfile) unless gemfile.empty?
        folder if folder && File.directory?(folder)
      end

      def onnxruntime_gem_folder
        (on_load_path + installed).map { |root| File.join(root, "vendor") }.find do |folder|
          Dir.glob("*onnxruntime*", base: folder).any?
        end
      end

      def on_load_path
        $LOAD_PATH.select { |lib| File.file?(File.join(lib, "onnxruntime.rb")) }
                  .map { |lib| File.dirname(lib) }
      end

      # Newest first. By their folders, since Bundler hides the gems that the Gemfile leaves out.
      def installed
        return [] unless defined?(Gem)

        roots = Gem.path.flat_map do |home|
          Dir.glob("gems/onnxruntime-[0-9]*", base: home).map { |name| File.join(home, name) }
        end
        roots.sort_by { |root| File.basename(root).scan(/\d+/).first(3).map(&:to_i) }.reverse
      end
    end
  end
end
