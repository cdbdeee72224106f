# frozen_string_literal: true

require_relative "test_helper"

class IsolateTest < TenureTest
  on_engines :a_worker_lives_as_long_as_its_model, ENGINES - [:tensorflow] do |engine|
    model = model_of("add", engine, isolate: true)
    a = Tenure::Tensor.zeros([2, 3], shared: true).write(ADD[:a])
    3.times { assert_equal SUM, model.predict({ **ADD, a: }) }
    assert_equal [true, :measured, 1], [model.isolated?, model.memory.total.basis, workers.size]
    model.close
    assert_empty workers
  end

  def test_a_crash_is_an_error_and_the_next_run_works
    model = model_of("slow", isolate: true)
    killer = Thread.new do
      loop do
        sleep 0.1
        workers.each { |pid| Process.kill(:KILL, pid) }
      rescue Errno::ESRCH
        next
      end
    end
    assert_refused("SIGKILL", error: Tenure::CrashedError) { model.predict(FOREVER) }
    killer.kill.join
    assert_equal [2], model.predict({ steps: [2] })["y"]
  end

  def test_timeout_ends_an_isolated_run
    model = model_of("slow", isolate: true)
    assert_raises(Timeout::Error) { Timeout.timeout(0.05) { model.predict(FOREVER) } }
    assert_equal [2], Timeout.timeout(60) { model.predict({ steps: [2] })["y"] }
  end

  private

  # This process's own.
  def workers
    Dir.glob("/proc/self/task/*/children").flat_map do |list|
      File.read(list).split.select { |pid| File.read("/proc/#{pid}/comm").start_with?("tenure") }
    rescue Errno::ENOENT, Errno::ESRCH
      []
    end.map(&:to_i)
  end
end
