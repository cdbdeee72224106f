# frozen_string_literal: true

require_relative "test_helper"

class ThreadTest < TenureTest
  # These can stop inside a run. TensorFlow finishes it in the background.
  STOPPABLE = %i[onnx tflite litert].freeze

  on_engines :threads_share_a_model do |engine|
    model = model_of("batch", engine)
    threads = Array.new(4) do |n|
      Thread.new { Array.new(100) { model.predict({ x: [[n] * 3] * (n + 1) })["y"] }.uniq }
    end
    assert_equal(Array.new(4) { |n| [[[(2 * n) + 1] * 3] * (n + 1)] }, threads.map(&:value))
  end

  on_engines :timeout_ends_a_run do |engine|
    model = model_of("slow", engine)
    assert_raises(Timeout::Error) { Timeout.timeout(0.02) { model.predict(long(engine)) } }
    assert_equal [2], model.predict({ steps: [2] })["y"]
  end

  on_engines :a_killed_thread_ends_its_run do |engine|
    model = model_of("slow", engine)
    thread = running { model.predict(long(engine)) }
    assert_nil thread.kill.value
    assert_equal [2], model.predict({ steps: [2] })["y"]
  end

  on_engines :a_killed_threads_own_model_is_freed do |engine|
    other = model_of("add", engine)
    loaded = Queue.new
    thread = Thread.new do
      load_made("slow", engine) do |model|
        loaded << model
        loop { model.predict({ steps: [100] }) }
      end
    end
    own = loaded.pop
    Thread.pass while thread.status == "run"
    thread.kill.join
    assert_equal [:disposed, SUM], [own.state, other.predict(ADD)]
  end

  # Disposing waits for the run, so it returns only if the run was really stopped.
  def test_an_interrupt_stops_the_engine_whichever_thread_runs_it
    [0, 20].each do |quick_runs|
      model = model_of("slow")
      quick_runs.times { model.predict({ steps: [0] }) }
      assert_raises(Timeout::Error) { Timeout.timeout(0.02) { model.predict(FOREVER) } }
      assert_nil Timeout.timeout(30) { model.dispose }
    end
  end

  def test_an_interrupt_ends_a_wait_for_room
    assert_equal ["suspended", 0, 512], in_process(<<~RUBY)
      big = load_made("big", cache: false)
      big.predict({ x: [0] * 512 })
      Tenure.set_budget(big.suspend.memory.total.peak)
      slow = load_made("slow").trim
      Thread.new { slow.predict(#{FOREVER}) }.report_on_exception = false
      wait_until { slow.memory.scratch.now.positive? }
      Thread.new { sleep(0.1) && Process.kill(:INT, Process.pid) }
      begin
        big.predict({ x: [0] * 512 })
      rescue Interrupt
        waited = [big.state, big.stats.resumes]
      end
      slow.dispose(cancel: true)
      Tenure.set_budget(nil)
      report(*waited, big.predict({ x: [0] * 512 })["y"][0].size)
    RUBY
  end

  def test_a_load_that_times_out_leaves_the_queue_for_room
    assert_equal ["ready"], in_process(<<~RUBY)
      require "timeout"
      slow = load_made("slow").trim
      Tenure.set_budget(32 << 20)
      Thread.new { slow.predict(#{FOREVER}) }.report_on_exception = false
      wait_until { slow.memory.scratch.now.positive? }
      begin
        Timeout.timeout(0.1) { load_made("big") }
      rescue Timeout::Error
        report(load_made("add").state)
      end
      slow.dispose(cancel: true)
    RUBY
  end

  on_engines :a_deadline do |engine|
    model = model_of("slow", engine)
    assert_raises(Tenure::TimedOutError) { model.predict(FOREVER, timeout: 0.02) }
    assert_equal [1], model.predict({ steps: [1] }, timeout: Float::INFINITY)["y"]
  end

  on_engines :a_token_cancels_now_and_later, STOPPABLE do |engine|
    model = model_of("slow", engine)
    token = Tenure::Token.new
    assert_equal [1], model.predict({ steps: [1] }, token:)["y"]
    assert_raises(Timeout::Error) { Timeout.timeout(0.01) { model.predict(FOREVER, token:) } }
    refute_predicate token, :cancelled?
    threads = Array.new(2) { running { model.predict(FOREVER, token:) } }
    token.cancel
    threads.each { |thread| assert_raises(Tenure::CancelledError) { thread.join } }
    assert_raises(Tenure::CancelledError) { model.predict({ steps: [1] }, token:) }
  end

  def test_an_interrupt_that_raises_nothing_does_not_fail_a_run
    model = model_of("slow")
    20.times { model.predict({ steps: [0] }) }
    thread = Thread.new { model.predict({ steps: [100] })["y"] }
    Timeout.timeout(30) { poke(thread) until thread.join(0.001) }
    assert_equal [100], thread.value
  end

  def test_a_masked_interrupt_waits_for_the_run
    model = model_of("slow")
    result = nil
    thread = running do
      Thread.handle_interrupt(KeyError => :never) { result = model.predict({ steps: [200] })["y"] }
    end
    thread.raise(KeyError)
    assert_raises(KeyError) { thread.join }
    assert_equal [200], result
  end

  def test_other_threads_go_on_while_dispose_waits_for_a_run
    model = model_of("slow")
    run = running { model.predict(FOREVER) }
    sleep 0.05
    disposal = running { model.dispose }
    assert_raises(Tenure::DisposedError) { model.predict({ steps: [1] }) }
    model.dispose(cancel: true)
    assert_raises(Tenure::CancelledError, Tenure::DisposedError) { run.join }
    assert_nil disposal.value
  end

  def test_other_threads_go_on_during_a_load_which_a_kill_then_frees
    thread = running { Tenure.load(real("minilm.onnx"), name: "killed") }
    sleep 0.01
    assert_nil thread.kill.value
    keep(Tenure.load(real("minilm.onnx")))
    assert(wait_until { Tenure.models.none? { |model| model.inspect.include?("killed") } })
  end

  on_engines :an_input_changed_during_its_run do |engine|
    model = model_of("scratch", engine)
    x = [1].pack("f") * 20_000
    thread = running { model.predict({ x: })["y"].uniq }
    x.replace("gone")
    GC.start
    assert_equal [1024], thread.value
  end

  private

  def long(engine) = STOPPABLE.include?(engine) ? FOREVER : { steps: [500] }

  # A thread that has got as far as waiting in native code.
  def running(&)
    thread = Thread.new(&)
    thread.report_on_exception = false
    Thread.pass while thread.status == "run"
    thread
  end

  def poke(thread)
    thread.wakeup
    Thread.pass
  rescue ThreadError
    nil
  end
end
