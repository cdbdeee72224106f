# frozen_string_literal: true

require "etc"
require "json"
require "open3"
require "timeout"
require "tmpdir"
ENV["MT_CPU"] ||= Etc.nprocessors.clamp(2, 4).to_s
require "minitest/autorun"
require "tenure"
require_relative "support/fixtures"

class TenureTest < Minitest::Test
  include Fixtures

  ENGINES = EXTENSIONS.keys.freeze
  # It has no off switch.
  GREETING = /^INFO: Created TensorFlow Lite XNNPACK delegate for CPU.\n/
  # A run of the model `slow` that would take days.
  FOREVER = { steps: [2_000_000_000] }.freeze

  # One test for each engine.
  def self.on_engines(name, engines = ENGINES, &)
    engines.each do |engine|
      define_method("test_#{name}_on_#{engine}") do
        instance_exec(engine, &)
      end
    end
  end

  def teardown = @opened&.each { |model| model.dispose(cancel: true) }

  # A made model that is disposed after the test.
  def model_of(...) = keep(load_made(...))

  def keep(model) = model.tap { (@opened ||= []) << model }

  def assert_refused(*parts, error: Tenure::InvalidArgumentError, &block)
    message = assert_raises(error, &block).message
    parts.each { |part| assert_includes message, part }
  end

  # Runs a command with a time limit, and returns its output, errors and status.
  def capture(*command, env: {}, **options)
    limit = ["timeout", "-s", "KILL", LONG ? "900" : "240"]
    out, err, status = Open3.capture3(env, *limit, *command, **options)
    [out, err.gsub(GREETING, ""), status]
  end

  # A shared library, from one of the C tests' sources.
  def compiled(source, folder, *flags)
    library = File.join(folder, "#{File.basename(source, '.c')}.so")
    system("cc", "-shared", "-fPIC", *flags, "#{ROOT}/tests/#{source}", "-o", library,
           exception: true)
    library
  end

  # Runs code in a fresh process, which must end quietly with `status`. Returns what it reports.
  def in_process(code, status: 0, env: {}, prefix: [])
    prelude = 'require "tenure"; include Fixtures; def report(*all) = puts(JSON.generate(all))'
    out, err, ended = capture(*prefix, RbConfig.ruby, "-w", "-rjson", "-rtimeout",
                              "-r#{__dir__}/support/fixtures", "-e", prelude, "-e", code,
                              env: { "TF_ENABLE_ONEDNN_OPTS" => "0", **env })
    assert_equal ["", status], [err, ended.exitstatus], out
    out.empty? ? nil : JSON.parse(out.lines.last)
  end
end
