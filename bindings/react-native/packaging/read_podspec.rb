# frozen_string_literal: true

# Prints a podspec as JSON. It stands in for CocoaPods, and for the helpers of React Native's Podfile.
require "json"

module Pod
  # Takes only attributes that CocoaPods has.
  class Spec
    ATTRIBUTES = %i[name version summary homepage license authors source platforms static_framework
                    source_files exclude_files resource_bundles pod_target_xcconfig].freeze

    def initialize
      @values = { dependencies: [] }
      yield self
      puts JSON.generate(@values)
    end

    ATTRIBUTES.each { |name| define_method("#{name}=") { |value| @values[name] = value } }

    def dependency(name, *) = @values[:dependencies] << name
  end
end

def min_ios_version_supported = "15.1"
def install_modules_dependencies(_spec) = nil

load ARGV.fetch(0)
