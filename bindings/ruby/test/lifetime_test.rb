# frozen_string_literal: true

require "logger"
require "objspace"
require "stringio"
require_relative "test_helper"

class LifetimeTest < TenureTest
  on_engines :a_dead_model_raises do |engine|
    model = load_made("add", engine)
    2.times { model.predict(ADD) }
    2.times { assert_nil model.close }
    assert_refused("Model was disposed!", error: Tenure::DisposedError) { model.predict(ADD) }
    %i[inputs outputs signatures metadata delegates memory trim suspend resume reset dup
       end_profiling].each do |name|
      assert_raises(Tenure::DisposedError, name.to_s) { model.public_send(name) }
    end
    assert_equal "#<Tenure::Model disposed>", model.inspect
  end

  on_engines :suspend_and_resume do |engine|
    model = model_of("add", engine)
    assert_equal :suspended, model.suspend.state
    assert_equal [SUM, :ready], [model.predict(ADD), model.state]
    assert_equal :held, model.suspend(hold: true).state
    assert_raises(Tenure::SuspendedError) { model.predict(ADD) }
    assert_equal %i[suspended ready], [model.resume(lazy: true).state, model.resume.state]
  end

  def test_every_status_has_its_error
    statuses = File.read("#{ROOT}/include/tenure.h")[/enum tn_status \{(.*?)\}/m, 1]
    codes = statuses.scan(/^ +(TN_\w+) =/).flatten - ["TN_OK"]
    assert_equal codes.sort, Tenure.const_get(:Native)::ERRORS.keys.sort
  end

  def test_every_model_at_once
    models = [model_of("add"), model_of("add", :tflite)]
    assert_equal models, Tenure.models & models
    Tenure.trim_all
    Tenure.suspend_all(hold: true)
    assert_equal %i[held held], models.map(&:state)
    Tenure.resume_all
    assert_equal %i[ready ready], models.map(&:state)
    models.each(&:dispose)
    assert_empty Tenure.models & models
  end

  def test_a_replaced_file_is_noticed
    Dir.mktmpdir do |folder|
      FileUtils.cp(made("add", :onnx), path = File.join(folder, "model.onnx"))
      model = keep(Tenure.load(path)).suspend
      FileUtils.cp(made("batch", :onnx), path)
      assert_raises(Tenure::ModelChangedError) { model.predict(ADD) }
    end
  end

  def test_the_collector_is_told_the_native_size
    model = model_of("big")
    assert_operator model.memory.weights.now, :>, 60 << 20
    assert_operator ObjectSpace.memsize_of(model), :>, 60 << 20
    assert_operator ObjectSpace.memsize_of(model.suspend), :<, 1 << 20
    assert_operator ObjectSpace.memsize_of(Tenure::Tensor.zeros([1 << 20])), :>, 4 << 20
    assert_in_delta resident, Tenure.memory.resident.now / 1_048_576.0, 16
  end

  def test_a_cap
    model = model_of("scratch", memory_cap: 16 << 20)
    assert_equal 16 << 20, model.memory.limit
    assert_raises(Tenure::OverBudgetError) { model.predict({ x: [0] * 20_000 }) }
    assert_equal [1023], model.predict({ x: [0] })["y"]
  end

  def test_a_budget_sheds_and_says_so
    events = Queue.new
    subscription = Tenure.subscribe(:suspended) { |event| events << event }
    Tenure.set_budget(120 << 20)
    first = model_of("big")
    second = model_of("big", pinned: true)
    event = next_about(first, events)
    assert_equal [:suspended, "budget", first], [event.kind, event.message, event.model]
    assert_operator event.bytes, :>, 60 << 20
    assert_raises(Tenure::OverBudgetError) { first.resume }
    assert_equal [:ready, 120 << 20], [second.state, Tenure.memory.limit]
  ensure
    subscription.cancel
    Tenure.set_budget(nil)
  end

  def test_an_idle_model_suspends
    model = model_of("add", idle_timeout: 0.01)
    wait_until { model.state == :suspended }
    assert_equal SUM, model.predict(ADD)
  end

  def test_a_subscriber_may_raise_or_dispose_and_ends_when_cancelled
    model = model_of("add")
    other = model_of("add")
    seen = Queue.new
    _, errors = capture_io do
      failing = Tenure.subscribe(:suspended) { raise "broken" }
      closing = Tenure.subscribe(:suspended) { |event| seen << event.tap { _1.model&.close } }
      next_about(model.suspend, seen)
      [failing, closing].each(&:cancel)
      watching = Tenure.subscribe { |event| seen << event }
      next_about(other.suspend, seen)
      watching.cancel
    end
    assert_includes errors, "broken"
    assert_equal %i[disposed suspended], [model.state, other.state]
  end

  def test_an_engines_log_reaches_the_logger
    Tenure.logger = Logger.new(log = StringIO.new)
    model_of("add", settings: { onnx: { log_level: 1, log_id: "look here" } })
    assert(wait_until { log.string.match?(/INFO -- tenure: .*look here/) })
  ensure
    Tenure.logger = nil
  end

  private

  def next_about(model, events)
    Timeout.timeout(30) { Enumerator.produce { events.pop }.find { _1.model_id == model.id } }
  end
end
