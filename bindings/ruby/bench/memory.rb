# frozen_string_literal: true

# memory.rb tenure|drop-in|gem ENGINE main|others
# Prints [held, peak, left] in MiB for one real model, with the collector off. With "others", load,
# run and close each get a thread of their own.

require "json"
require "objspace"
require_relative "../test/support/fixtures"

library, engine, threads = ARGV
engine = engine.to_sym
on = ->(&step) { threads == "main" ? step.call : Thread.new(&step).value }
path, name, shape = {
  onnx: [Fixtures.real("ocr_det.onnx"), "x", [1, 3, 960, 960]],
  tensorflow: [Fixtures.made("big", :tensorflow), "x", [1, 512]]
}.fetch(engine, [Fixtures.real("pose_landmark_heavy.tflite"), "input_1", [1, 256, 256, 3]])

if library == "tenure"
  require "tenure"
  input = Tenure::Tensor.new([0.5].pack("f") * shape.reduce(:*), shape:)
  open = ->(file) { Tenure.load(file, engine:, threads: 1) }
  run = ->(model, feed) { model.predict(feed, as: :tensor).each_value(&:dispose) }
else
  require_relative "peer"
  library == "gem" ? Peer.load : require("tenure/onnxruntime")
  input = shape.reverse.reduce(0.5) { |item, size| Array.new(size, item) }
  open = ->(file) { OnnxRuntime::Model.new(file, intra_op_num_threads: 1) }
  run = ->(model, feed) { model.predict(feed) }
end
close = ->(model) { model.close if model.respond_to?(:close) }

tiny = on.call { open.call(Fixtures.made("add", engine)) }
on.call { run.call(tiny, Fixtures::ADD) }
on.call { close.call(tiny) }
GC.start
GC.disable
before = Fixtures.resident
high_water = Fixtures.status("VmHWM")

model = on.call { open.call(path) }
outputs = on.call { Array.new(2) { run.call(model, { name => input }).values } }
held = Fixtures.resident
peak = (Fixtures.status("VmHWM") - high_water) / 1024.0
on.call { close.call(model) }
left = Fixtures.resident

# Outputs that are Ruby's own arrays are not the model's to give back.
size = ->(item) { item.is_a?(Array) ? ObjectSpace.memsize_of(item) + item.sum(&size) : 0 }
before += size.call(outputs) / 1_048_576.0
puts JSON.generate([held - before, peak, left - before])
