# frozen_string_literal: true

require "tenure/onnxruntime"
require_relative "test_helper"

# Reloading, counts, the cache, and memory that goes back by itself.
class ServingTest < TenureTest
  def setup = @folder = Dir.mktmpdir

  def teardown
    super
    FileUtils.remove_entry(@folder)
  end

  def test_a_reload_renews_every_object_for_the_model
    model = keep(Tenure.load(deploy("batch.onnx")))
    other = model.dup
    assert_equal [[3, 5, 7]], other.predict({ x: [1, 2, 3] })["y"]
    events = Queue.new
    subscription = Tenure.subscribe(:reloaded) { |event| events << event }
    deploy("override.onnx")
    assert_same model, model.reload
    assert_equal [10, 20], other.predict({ x: [1, 2], gain: [10] })["y"]
    assert_equal [2], other.inputs[0].shape
    assert_equal model, Timeout.timeout(30) { events.pop.model }

    deploy("add.onnx")
    assert_raises(Tenure::Error) { model.reload }
    assert_equal [2, 4], other.predict({ x: [1, 2] })["y"]
  ensure
    subscription&.cancel
  end

  def test_a_run_keeps_its_description_while_another_takes_a_newer_one
    overwrite_freed = { "GLIBC_TUNABLES" => "glibc.malloc.perturb=1:glibc.malloc.tcache_count=0" }
    assert_equal [{ "y" => [2, 4] }], in_process(<<~RUBY, env: overwrite_freed)
      model = load_made("override")
      x = Enumerator.new do |elements|
        model.reload.predict({ x: [0, 0] })
        elements << 1 << 2
      end
      report(model.predict({ x: }))
    RUBY
  end

  def test_the_drop_in_follows_a_reload
    session = OnnxRuntime::InferenceSession.new(deploy("batch.onnx"))
    assert_equal ["batch", 3], session.inputs[0][:shape]
    deploy("metadata.onnx")
    keep(session.to_tenure).reload
    assert_equal [2], session.inputs[0][:shape]
  end

  def test_counts_for_a_model_and_the_process
    assert_equal [[5, 2, 1, 0, 0], true, 5, true], in_process(<<~'RUBY')
      model = load_made("fails", name: "gr\u00f6\u00dfe").suspend
      [0, 1, 2, -100, -100].each do |index|
        model.predict({ index: [index], x: [1, 2, 3, 4] })
      rescue Tenure::EngineFailedError
        next
      end
      stats = model.stats
      report(stats.to_a.first(5),
             [stats.running_seconds, stats.waiting_seconds].all? { _1.between?(1e-6, 60) },
             Tenure.stats.runs,
             Tenure.metrics.match?(/^tenure_model_runs_total\{.*"gr\u00f6\u00dfe".*\} 5$/))
    RUBY
  end

  def test_a_model_is_prepared_in_the_folder_that_it_was_given
    model = model_of("big", cache: @folder)
    refute_predicate model, :prepared?
    assert_equal [true, nil], [model.prepare.prepared?, model.unprepared]
    refute_empty Dir.children(@folder)
    [model, Tenure].each { assert_operator _1.memory.shared.now, :>, 60 << 20 }

    off = model_of("scalar", cache: false)
    assert_refused(off.unprepared, error: Tenure::UnsupportedError) { off.prepare }
    refute_equal off.unprepared, model_of("scalar", cache: true).unprepared
    assert_refused("cache") { model_of("scalar", cache: 1) }
  end

  def test_idle_memory_goes_back_after_the_time_that_was_set
    in_process(<<~RUBY)
      Tenure.idle_trim = nil
      model = load_made("scratch")
      model.predict({ x: [1] * 4096 })
      sleep 0.2
      held = resident
      Tenure.idle_trim = 0.01
      model.predict({ x: [1] * 4096 })
      wait_until(8) { resident < held - 12 }
    RUBY
    assert_refused("idle_trim") { Tenure.idle_trim = -1 }
  end

  private

  # Renames one of the made files over the folder's model.
  def deploy(name)
    FileUtils.cp(made(name), "#{@folder}/new")
    "#{@folder}/model".tap { |path| File.rename("#{@folder}/new", path) }
  end
end
