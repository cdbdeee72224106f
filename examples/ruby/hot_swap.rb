# frozen_string_literal: true

# ruby hot_swap.rb MODEL
# Reloads a model while threads are using it, as a server does when a new version is deployed.
# MODEL takes an `x` of three numbers.

require "tenure"

model = Tenure.load(ARGV.fetch(0), threads: 1)
workers = Array.new(4) { Thread.new { Array.new(500) { model.predict({ x: [[1, 2, 3]] }) } } }
10.times { model.reload } # each time that a new file has been renamed over the path
puts "answers: #{workers.flat_map(&:value).uniq}"
puts "live models: #{Tenure.models.size}"
