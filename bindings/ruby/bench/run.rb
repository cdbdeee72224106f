# frozen_string_literal: true

# Prints rows of language, measure, peer, value, spread and target. Arguments pick among the parts.

require "json"
require_relative "../test/support/fixtures"
require_relative "peer"

# Both libraries define OnnxRuntime, so the drop-in is loaded first and given another name.
require "tenure/onnxruntime"
DropIn = Object.__send__(:remove_const, :OnnxRuntime)
$LOADED_FEATURES.reject! { |feature| feature.start_with?("onnxruntime") }

# The measures.
module Bench
  extend Fixtures

  PAIRS = 31
  GEM = "onnxruntime gem"

  module_function

  def row(measure, peer, value, spread = nil, target = nil)
    puts ["Ruby", measure, peer, format("%.3f", value), spread, target].join("\t")
  end

  def seconds(&)
    start = now
    yield
    now - start
  end

  # The sides take turns to go first.
  def pairs(ours, theirs)
    [ours, theirs].each(&:call)
    Array.new(PAIRS) { |n| n.even? ? [ours.call, theirs.call] : [theirs.call, ours.call].reverse }
  end

  # The median and the quartiles of the ratios.
  def ratio(ours, theirs)
    times = pairs(ours, theirs)
    warn "  medians in seconds: #{times.transpose.map { |side| side.sort[PAIRS / 2].round(5) }}"
    ratios = times.map { |a, b| a / b }.sort
    low, median, high = ratios.values_at(PAIRS / 4, PAIRS / 2, PAIRS * 3 / 4)
    [median, format("%<low>.3f-%<high>.3f", low:, high:)]
  end

  def timer(model, feed, calls) = -> { seconds { calls.times { model.predict(feed) } } }

  def nested(shape, random = Random.new(1))
    Array.new(shape[0]) { shape.size == 1 ? random.rand : nested(shape.drop(1), random) }
  end

  def beside_the_gem(label, file, feed, calls, target)
    path = real(file)
    models = [Tenure.load(path, threads: 1),
              *[DropIn, OnnxRuntime].map { _1::Model.new(path, intra_op_num_threads: 1) }]
    abort "#{label}: the answers differ" unless models.map { _1.predict(feed) }.uniq.size == 1
    ours, drop_in, gem = models.map { |model| timer(model, feed, calls) }
    row("#{label} from nested arrays, time", GEM, *ratio(ours, gem), "<= #{target}")
    row("#{label} from nested arrays, drop-in, time", GEM, *ratio(drop_in, gem), "<= #{target}")
    row("#{label} from nested arrays, control", "#{GEM} against itself", *ratio(gem, gem))
    models.first(2).each(&:close)
  end

  def tiny
    feed = { x: nested([3, 4, 5]), y: nested([3, 4, 5], Random.new(2)) }
    beside_the_gem("Tiny", "tiny.onnx", feed, 1000, 0.15)
  end

  def ocr = beside_the_gem("OCR", "ocr_det.onnx", { x: nested([1, 3, 960, 960]) }, 1, 0.6)

  # A child that does the work, and answers, for each line that it is sent.
  def worker(work)
    child = IO.popen("-", "r+")
    return child if child

    $stdout.sync = true
    puts work.call while $stdin.gets
    exit!
  end

  def scaling
    feed = { x: nested([1, 3, 320, 320]) }
    Tenure.load(real("ocr_det.onnx"), threads: 1) do |model|
      work = -> { 6.times { model.predict(feed) } }
      children = Array.new(2) { worker(work) }
      processes = -> { seconds { children.each(&:puts).each(&:gets) } }
      threads = -> { seconds { Array.new(2) { Thread.new(&work) }.each(&:join) } }
      row("Two threads on one model, rate", "two processes", *ratio(processes, threads), ">= 0.9")
      row("Two threads on one model, control", "two processes against themselves",
          *ratio(processes, processes))
      children.reverse_each(&:close)
    end
  end

  def memory_of(label, *arguments, env: {}, target: ">= 0.99")
    command = [env, RbConfig.ruby, "#{__dir__}/memory.rb", *arguments]
    held, peak, left = JSON.parse(IO.popen(command, &:read))
    row("#{label}, MiB held", nil, held)
    row("#{label}, MiB at peak", nil, peak)
    row("#{label}, share back at close", nil, 1 - (left / held), nil, target)
  end

  def memory
    { "OCR" => "onnx", "Pose on TFLite" => "tflite",
      "Pose on LiteRT" => "litert" }.each do |label, engine|
      memory_of(label, "tenure", engine, "main")
      memory_of("#{label}, three threads", "tenure", engine, "others")
      memory_of("#{label}, jemalloc", "tenure", engine, "main",
                env: { "LD_PRELOAD" => "libjemalloc.so.2" }, target: nil)
    end
    memory_of("OCR, drop-in", "drop-in", "onnx", "main")
    memory_of("OCR, #{GEM}", "gem", "onnx", "main", target: nil) if Peer.lib
  end
end

$stdout.sync = true
parts = ARGV.empty? ? %w[scaling tiny ocr memory] : ARGV.dup
if Peer.lib
  Peer.load
else
  warn "The onnxruntime gem is not installed and ONNXRUNTIME_GEM does not name its folder, " \
       "so the rows that compare with it are left out."
  parts -= %w[tiny ocr]
end
parts.each { |part| Bench.public_send(part) }
