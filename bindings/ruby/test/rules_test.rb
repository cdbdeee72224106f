# frozen_string_literal: true

require_relative "test_helper"

# What holds alike in every language, and what an interrupted run must leave alone.
class RulesTest < TenureTest
  def test_a_time_of_zero_is_the_shortest_and_infinity_is_never
    model = model_of("slow")
    assert_raises(Tenure::TimedOutError) { model.predict({ steps: [2000] }, timeout: 0) }
    assert_equal [5], model.predict({ steps: [5] }, timeout: Float::INFINITY)["y"]
    [-1, "1", 1i].each { |timeout| assert_refused("timeout") { model.predict(FOREVER, timeout:) } }
    idle = model_of("add", idle_timeout: 0)
    assert(wait_until { idle.state == :suspended })
  end

  def test_amounts_are_rounded_up_and_a_limit_of_zero_is_refused
    model = model_of("add", threads: 1.5, memory_cap: Float::INFINITY)
    assert_equal [2, nil], [model.threads, model.memory.limit]
    model_of("add", threads: 0)
    assert_refused("memory_cap", "above 0") { load_made("add", memory_cap: 0) }
    assert_refused("budget", "above 0") { Tenure.set_budget(0) }
    assert_refused("share", "above 0") { Tenure.set_budget(share: 0) }
  end

  def test_a_switch_reaches_the_engines_own_configuration
    key = "onnx.config.session.disable_cpu_ep_fallback"
    [[true, false], %w[true false]].each do |on, off|
      model_of("add", settings: { key => off })
      assert_refused("fallback", error: Tenure::Error) { model_of("add", settings: { key => on }) }
    end
  end

  def test_a_repeated_key_adds_to_a_list_and_otherwise_the_last_counts
    settings = { tensorflow: { feed: "x:0", fetch: %w[hidden:0 y:0] } }
    assert_equal 2, keep(Tenure.load(made("frozen.pb"), settings:)).outputs.size
    model_of("add", settings: { "onnx.config.session.disable_cpu_ep_fallback" => [1, 0] })
  end

  def test_copies_of_our_own_are_reported
    model = model_of("batch")
    copies = ->(x, **options) { [].tap { |copied| model.predict({ x: }, copied:, **options) } }
    tensor = Tenure::Tensor.new([[1, 2, 3]])
    assert_empty copies.call(tensor, into: { y: Tenure::Tensor.zeros([1, 3]) })
    assert_equal %w[y], copies.call(tensor)
    [[[1, 2, 3]], tensor.to_binary, 1..3].each { |x| assert_includes copies.call(x), "x" }
    refute_includes copies.call(tensor.to_binary * 10_000), "x"
  end

  def test_only_so_many_events_wait
    assert_equal [10_001], in_process(<<~RUBY)
      model = load_made("add")
      heard = 0
      gate = Queue.new
      Tenure.subscribe(:trimmed) { (heard += 1) && gate.pop }
      model.trim
      wait_until { heard == 1 }
      10_050.times { model.trim }
      gate.close
      wait_until { heard > 10_000 }
      sleep 0.1
      report(heard)
    RUBY
  end

  # TensorFlow cannot stop, so dispose waits for the run.
  def test_nothing_is_written_once_an_interrupted_call_has_ended
    %i[raise kill].each do |last|
      model = model_of("slow", :tensorflow)
      model.predict({ steps: [0] })
      y = Tenure::Tensor.zeros([1])
      thread = Thread.new { model.predict({ steps: [300] }, into: { y: }) }
      thread.report_on_exception = false
      [:raise, :raise, last].each do |interrupt|
        sleep 0.02
        thread.public_send(interrupt)
      end
      wait_until { !thread.alive? }
      y.write([-1])
      model.dispose
      assert_equal [-1], y.to_a
    end
  end

  def test_a_kill_ends_the_wait_for_a_model_that_was_quick_and_cannot_stop
    model = model_of("slow", :tensorflow)
    50.times { model.predict({ steps: [0] }) }
    run = Thread.new { model.predict({ steps: [1500] }) }
    sleep 0.05
    run.kill.join
    # The run goes on, which a suspend has to wait for.
    assert_raises(Timeout::Error) { Timeout.timeout(0.05) { model.suspend } }
  end

  def test_marshal_from_the_first_release_opens
    model, tensor = Marshal.load(File.binread("#{__dir__}/support/released.marshal")) # rubocop:disable Security/MarshalLoad
    assert_equal ["stored", 1], [keep(model).name, model.threads]
    assert_equal [[3, 5, 7]], model.predict({ x: tensor })["y"]
  end
end
