# frozen_string_literal: true

require_relative "test_helper"

# What only a process of its own can show: signals, the collector's extremes, fork and exit.
class ProcessTest < TenureTest
  parallelize_me!

  # y = Add(x, RandomUniform<shape = [1], seed = 7.0>())
  DRAWS = <<~BASE64.unpack1("m")
    CAg6ZwowEgFyIg1SYW5kb21Vbmlmb3JtKgwKBXNoYXBlQAGgAQcqDgoEc2VlZBUAAOBAoAEBCg4K
    AXgKAXISAXkiA0FkZBIBZ1oPCgF4EgoKCAgBEgQKAggBYg8KAXkSCgoICAESBAoCCAFCBAoAEBE=
  BASE64

  on_engines :ctrl_c_stops_a_run, %i[onnx tflite litert] do |engine|
    assert_equal [[1], [1]], in_process(<<~RUBY)
      trap("INT", "DEFAULT")
      report(*[0, 20].map do |quick_runs|
        load_made("slow", :#{engine}) do |model|
          quick_runs.times { model.predict({ steps: [0] }) }
          spawn("sleep 0.2; kill -INT \#$$")
          model.predict(#{FOREVER})
        rescue Interrupt
          model.predict({ steps: [1] })["y"]
        end
      end)
    RUBY
  end

  def test_a_trap_runs_during_a_run_and_may_dispose
    assert_equal ["stopped"], in_process(<<~RUBY)
      model = load_made("slow")
      20.times { model.predict({ steps: [0] }) }
      signals = 0
      trap("USR1") { model.dispose(cancel: true) if (signals += 1) == 3 }
      sender = spawn("while sleep 0.05; do kill -USR1 \#$$; done")
      begin
        model.predict(#{FOREVER})
      rescue Tenure::CancelledError, Tenure::DisposedError
        report(signals >= 3 ? "stopped" : "too early")
      ensure
        Process.wait(sender) if Process.kill(:TERM, sender)
      end
    RUBY
  end

  # LiteRT's own kernels can stop between the write to the variable and the end of the run. A timer
  # lands there however busy the machine is, which another thread does not.
  def test_signals_never_make_a_stateful_run_twice
    assert_equal [[30_000], true], in_process(<<~RUBY)
      require "fiddle"
      ualarm = Fiddle::Function.new(Fiddle::Handle::DEFAULT["ualarm"], [:int, :int], :int)
      model = load_made("counter", :litert, delegates: :cpu)
      signals = 0
      trap("ALRM") { signals += 1 }
      ualarm.call(200, 200)
      totals = Array.new(30_000) { model.predict({ x: [1] })["total"] }
      ualarm.call(0, 0)
      report(totals.last, signals > 100)
    RUBY
  end

  def test_signals_change_neither_random_numbers_nor_the_stats
    assert_equal [true, 4000, 0], in_process(<<~RUBY)
      require "fiddle"
      ualarm = Fiddle::Function.new(Fiddle::Handle::DEFAULT["ualarm"], [:int, :int], :int)
      def draw = Tenure.load(#{DRAWS.inspect}.b, threads: 1) { |model| Array.new(4000) { model.predict([[0]]) } }
      calm = draw
      plain = load_made("add")
      trap("ALRM") { nil }
      ualarm.call(200, 200)
      disturbed = draw
      4000.times { plain.predict(ADD) }
      ualarm.call(0, 0)
      report(disturbed == calm, plain.stats.runs, Tenure.stats.failures)
    RUBY
  end

  def test_stress_and_compaction
    assert_equal [true], in_process(<<~'RUBY')
      require "tenure/onnxruntime"
      def answers
        borrowed = Tenure::Tensor.borrow([1, 2, 3].pack("f*"), shape: [1, 3])
        GC.verify_compaction_references(double_heap: false, toward: :empty)
        [Tenure.load(File.binread(made("batch", :tflite)), threads: 1) { _1.predict({ x: borrowed }) },
         %i[litert tensorflow].map { |engine| load_made("identity_string", engine) { _1.predict({ x: ["é" * 40] }) } },
         load_made("exclaim") { [_1.inputs, _1.predict({ x: ["a", "é" * 40] }, settings: { onnx: { log_id: "x" } })] },
         load_made("classifier") { _1.predict({ x: [[5.1, 3.5, 1e-300, 1/5r]] }) },
         load_made("sequence") { _1.predict({ x: [[1]], last: [2] }, as: :tensor)["y"].map(&:to_a) },
         Tenure::Tensor.new([2**63, (2**63) + 1], dtype: :uint64).to_a,
         begin Tenure::Tensor.new([[1], [nil]]); rescue Tenure::Error => e; e.message end]
      end
      calm = answers
      GC.auto_compact = true
      GC.stress = true
      stressed = answers
      GC.stress = false
      report(calm == stressed)
    RUBY
  end

  on_engines :exit_with_live_models_and_runs do |engine|
    assert_nil in_process(<<~RUBY, status: 7)
      at_exit { exit 7 if $model.predict(ADD) == SUM }
      Tenure.subscribe { nil }
      $model = load_made("add", :#{engine})
      $output = $model.predict(ADD, as: :tensor)
      slow = load_made("slow", :#{engine})
      Thread.new { loop { slow.predict({ steps: [100] }) } }
      Thread.new { loop { load_made("add", :#{engine}) } }
      sleep 0.05
    RUBY
  end

  on_engines :a_preloading_servers_fork, %i[onnx tflite litert] do |engine|
    assert_equal [[0, 0, 0], true], in_process(<<~RUBY)
      model = load_made("add", :#{engine}, threads: 2)
      slow = load_made("slow", :#{engine}, threads: 2)
      resumed = Queue.new
      Tenure.subscribe(:resumed) { |event| resumed << event.model_id }
      3.times { model.predict(ADD) }
      Thread.new { loop { slow.predict({ steps: [5] }) } }
      sleep 0.02
      children = [
        fork { exit(model.predict(ADD) == SUM && resumed.pop == model.id && slow.predict({ steps: [2] })["y"] == [2]) },
        fork { [model, slow].each(&:dispose) },
        fork { GC.start }
      ]
      report(children.map { Process.wait2(_1)[1].exitstatus }, model.predict(ADD) == SUM)
    RUBY
  end

  def test_a_fork_with_tensorflow_and_with_state
    assert_equal [0, true], in_process(<<~RUBY)
      model = load_made("add", :tensorflow)
      counter = load_made("counter", :tensorflow)
      counter.predict({ x: [5] })
      child = fork do
        counter.predict({ x: [1] })
        exit 1
      rescue Tenure::ForkedError
        exit(counter.reset.predict({ x: [1] })["total"] == [1] && model.predict(ADD) == SUM)
      end
      report(Process.wait2(child)[1].exitstatus, counter.predict({ x: [1] })["total"] == [6])
    RUBY
  end

  def test_the_default_thread_count_follows_the_cores
    core = File.read("/proc/self/status")[/^Cpus_allowed_list:\s*(\d+)/, 1]
    assert_equal [1] * 4, in_process(<<~RUBY, prefix: ["taskset", "-c", core])
      report(*EXTENSIONS.keys.map do |engine|
        load_made("add", engine, threads: nil) { _1.threads if _1.predict(ADD) == SUM }
      end)
    RUBY
  end

  def test_another_ractor_is_refused_and_the_main_one_goes_on
    assert_equal [true, true], in_process(<<~RUBY)
      Warning[:experimental] = false
      refused = Ractor.new do
        Tenure.memory
      rescue Ractor::UnsafeError
        true
      end
      report(refused.take, load_made("add") { _1.predict(ADD) == SUM })
    RUBY
  end
end
