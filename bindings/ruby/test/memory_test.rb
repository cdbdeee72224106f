# frozen_string_literal: true

require_relative "test_helper"

# Judged by the operating system's figures, each in a fresh process.
class MemoryTest < TenureTest
  parallelize_me!

  # Gives the growth in MiB over `count` calls of the block, after a warm-up.
  GROWTH = <<~RUBY
    def growth(count, &)
      (count / 10).times(&)
      GC.start
      before = resident
      count.times(&)
      GC.start
      resident - before
    end
  RUBY

  %i[onnx tflite litert].product(%w[main others]).each do |engine, threads|
    define_method("test_close_gives_memory_back_on_#{engine}_from_#{threads}") do
      out, err, = capture(RbConfig.ruby, "#{__dir__}/../bench/memory.rb", "tenure", engine.to_s,
                          threads)
      assert_empty err
      held, _peak, left = JSON.parse(out)
      assert_operator held, :>, 50
      assert_operator left, :<=, held * 0.01
    end
  end

  on_engines :cycles_end_where_the_first_did do |engine|
    first, last = in_process(<<~RUBY)
      GC.disable
      figures = Array.new(#{rounds(engine, 10, 4)}) do
        load_made("big", :#{engine}, threads: 2) { _1.predict({ x: [[0] * 512] }) }
        [resident, status("Threads"), Dir.children("/proc/self/fd").size]
      end
      report(*figures.values_at(0, -1))
    RUBY
    assert_in_delta first[0], last[0], 2
    assert_in_delta first[1], last[1], 2, "tenure's own threads come and go"
    assert_equal first[2], last[2]
  end

  on_engines :flat_over_many_predictions do |engine|
    assert_operator in_process(<<~RUBY)[0], :<, 1
      #{GROWTH}
      model = load_made("add", :#{engine})
      report(growth(LONG ? 1_000_000 : #{rounds(engine, 200_000, 60_000)}) { model.predict(ADD) == SUM or abort "wrong" })
    RUBY
  end

  on_engines :flat_over_failures_at_every_stage do |engine|
    grown, answer = in_process(<<~RUBY)
      #{GROWTH}
      model = load_made("fails", :#{engine})
      x = [1, 2, 3, 4]
      raising = Class.new(Numeric) { def to_f = raise(KeyError) }.new
      throwing = Class.new(Numeric) { def to_f = throw(:out) }.new
      cancelled = Tenure::Token.new.cancel
      failures = [[{ index: [0], x: [1, 2, 3, raising] }], [{ index: [0], x: [1, 2, 3, throwing] }],
                  [{ index: [0], x: [[1], []] }], [{ x:, index: [2**40] }], [{ x:, nope: 1 }], [{ x: }],
                  [{ index: [0], x: "\\0".b * 70_000 }], [{ index: [-100], x: }],
                  [{ index: [0], x: }, { token: cancelled }], [{ index: [0], x: }, { copied: [].freeze, into: { y: 1 } }]]
      grown = growth(#{rounds(engine, 100_000, 25_000)}) do |n|
        inputs, options = failures[n % failures.size]
        catch(:out) { abort "ran" if model.predict(inputs, **options.to_h) }
      rescue Tenure::Error, KeyError
        nil
      end
      report(grown, model.predict({ index: [2], x: })["y"])
    RUBY
    assert_operator grown, :<, 1
    assert_equal [3], answer
  end

  def test_a_conversion_that_is_cut_short_frees_at_once
    interrupted, dropped = in_process(<<~RUBY)
      model = load_made("identity_float32")
      x = Array.new(1 << 20, 1.5) << Class.new(Numeric) { def to_f = Fiber.yield }.new
      GC.disable
      before = resident
      20.times do
        Fiber.new { model.predict({ x: }) }.tap(&:resume).raise(KeyError)
      rescue KeyError
        nil
      end
      interrupted = resident - before
      20.times { Fiber.new { model.predict({ x: }) }.resume }
      GC.enable
      GC.start
      report(interrupted, resident - before)
    RUBY
    assert_operator interrupted, :<, 16
    assert_operator dropped, :<, 24
  end

  def test_flat_over_interrupted_runs
    assert_operator in_process(<<~RUBY)[0], :<, 4
      #{GROWTH}
      model = load_made("scratch")
      x = [1].pack("f") * 1000
      big = load_made("identity_float32")
      y = [1.5] * 50_000
      report(growth(300) do |n|
        thread = Thread.new { loop { n.even? ? model.predict({ x: }) : big.predict({ x: y }, as: :tensor)["y"].dispose; Thread.pass } }
        Thread.pass
        thread.kill.join
        [model, big].each(&:trim)
      end)
    RUBY
  end

  def test_dropped_models_stay_bounded
    peak, live = in_process(<<~RUBY)
      load_made("add", :tflite).dispose
      before = resident
      live = Array.new(10_000) do |n|
        load_made("add", :tflite)
        Tenure.models.size if (n % 1000).zero?
      end
      big = Array.new(8) { load_made("big").then { resident } }
      report(big.max - before, live.compact.max)
    RUBY
    assert_operator live, :<, 2000
    assert_operator peak, :<, 64 * 5
  end

  on_engines :replacing_the_model_that_four_threads_are_running do |engine|
    grown, answers = in_process(<<~RUBY)
      #{GROWTH}
      model = load_made("add", :#{engine})
      answers = {}
      4.times do
        Thread.new do
          loop do
            answers[model.predict(ADD) == SUM] = 1
          rescue Tenure::DisposedError
            Thread.pass
          end
        end
      end
      report(growth(#{rounds(engine, 1000, engine == :tensorflow ? 20 : 250)}) { model.tap { model = load_made("add", :#{engine}) }.dispose }, answers.keys)
    RUBY
    assert_equal [true], answers
    assert_operator grown, :<, 4
  end

  on_engines :a_large_runs_scratch_and_a_kept_outputs_model_go_back do |engine|
    large, small, kept, value = in_process(<<~RUBY)
      load_made("scratch", :#{engine}) { _1.predict({ x: [0] }) }
      before = resident
      model = load_made("scratch", :#{engine})
      y = model.predict({ x: [1] * 20_000 }, as: :tensor)["y"]
      large = resident - before
      4.times { model.predict({ x: [0] }) }
      small = resident - before
      model.predict({ x: [1] * 20_000 }, as: :tensor)
      model.dispose
      report(large, small, resident - before, y.to_a.uniq)
    RUBY
    assert_operator large, :>, 60 unless engine == :tensorflow # which keeps none between runs
    assert_operator [small, kept].max, :<, 4
    assert_equal [1024], value
  end

  private

  # The gem's own code is the same on every engine, so one of them has the full count.
  def rounds(engine, full, fewer) = LONG || engine == :onnx ? full : fewer
end
