# frozen_string_literal: true

require "tenure"

x = [Array.new(3 * 48 * 192) { |i| i % 16 / 16.0 }.each_slice(192).each_slice(48).to_a]
[[false, false], [true, false], [true, true]].each do |cache, isolate|
  Tenure.load(ARGV[0], cache:, isolate:) do |model|
    model.prepare if cache
    puts [model.prepared?, model.isolated?, model.predict({ x: }).values].join(" ")
  end
end
