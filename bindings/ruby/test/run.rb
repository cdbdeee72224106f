# frozen_string_literal: true

files = ARGV.grep(/_test\.rb\z/)
ARGV.replace(ARGV - files)
files = Dir.glob(File.join(__dir__, "*_test.rb")) if files.empty?
files.each { |file| require File.expand_path(file) }
