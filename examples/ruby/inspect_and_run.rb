# frozen_string_literal: true

# ruby inspect_and_run.rb MODEL
# Runs any model on zeros, and shows the process's memory before and after it is closed.

require "tenure"

def show_memory(step) = puts("#{step}: #{Tenure.memory.resident.now >> 20} MiB")

Tenure.load(ARGV.fetch(0), threads: 1) do |model|
  zeros = model.inputs.to_h do |input|
    shape = input.shape.to_a.map { |size| size.negative? ? 1 : size }
    [input.name, Tenure::Tensor.zeros(shape, dtype: input.dtype)]
  end
  model.predict(zeros, as: :tensor).each { |name, output| puts "#{name}: #{output.inspect}" }
  show_memory("loaded")
end
show_memory("closed")
