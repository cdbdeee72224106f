# frozen_string_literal: true

# The models and the operating system's figures, for the tests and the benchmark.
module Fixtures
  ROOT = File.expand_path("../../../..", __dir__)
  DEV = ENV.fetch("TENURE_DEV")
  EXTENSIONS = { onnx: "onnx", tflite: "tflite", litert: "tflite", tensorflow: "savedmodel" }.freeze
  LONG = ENV.fetch("TENURE_LONG", nil) == "1"
  ADD = { a: [[1, 2, 3], [4, 5, 6]], b: [[10, 20, 30], [40, 50, 60]] }.freeze
  SUM = { "sum" => [[11, 22, 33], [44, 55, 66]] }.freeze

  module_function

  def real(name) = File.join(DEV, "models", name)

  def made(name, engine = nil)
    File.join(DEV, "made", [name, EXTENSIONS[engine]].compact.join("."))
  end

  def load_made(name, engine = :onnx, **options, &)
    Tenure.load(made(name, engine), engine:, threads: 1, **options, &)
  end

  def status(field) = File.read("/proc/self/status")[/^#{field}:\s*(\d+)/, 1].to_i

  # In MiB.
  def resident = (status("RssAnon") + status("RssShmem")) / 1024.0

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  def wait_until(seconds = 30)
    deadline = now + seconds
    until (result = yield)
      raise "still waiting after #{seconds} s" if now > deadline

      sleep 0.002
    end
    result
  end
end
