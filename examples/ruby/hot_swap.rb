# frozen_string_literal: true

# ruby hot_swap.rb MODEL
# Replaces a model while threads are using it, as a server does when a new version is deployed.
# MODEL takes an `x` of three numbers.

require "tenure"

# The current version of a model.
class Scorer
  def initialize(path)
    @model = Tenure.load(path, threads: 1)
  end

  def score(features)
    @model.predict({ x: [features] })
  rescue Tenure::DisposedError
    retry # it was replaced between being read and being run
  end

  def replace(path)
    old = @model
    @model = Tenure.load(path, threads: 1)
    old.close # waits for its runs, and gives its memory back
  end
end

scorer = Scorer.new(ARGV.fetch(0))
workers = Array.new(4) { Thread.new { Array.new(500) { scorer.score([1, 2, 3]) } } }
10.times { scorer.replace(ARGV.fetch(0)) }
puts "answers: #{workers.flat_map(&:value).uniq}"
puts "live models: #{Tenure.models.size}"
