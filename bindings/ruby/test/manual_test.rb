# frozen_string_literal: true

require "rbs"
require "tenure/onnxruntime"
require_relative "test_helper"

# The page, the examples and the signatures say what the code does.
class ManualTest < TenureTest
  parallelize_me!

  File.read("#{ROOT}/docs/ruby.md",
            encoding: "UTF-8").scan(/^```ruby\n(.*?)^```/m).each_with_index do |(code), n|
    define_method("test_the_pages_example_#{n}") do
      checked = code.gsub(/^(.+?) +# => (.+)$/) do
        "checks << [(#{Regexp.last_match(1)}), #{Regexp.last_match(2)}]"
      end
      pairs = in_process("Dir.chdir(made('')); checks = []\n#{checked}\nreport(*checks)")
      assert_equal code.scan("# =>").size, pairs.size
      pairs.each { |actual, expected| assert_equal expected, actual }
    end
  end

  def test_inspect_and_run
    out = example("inspect_and_run.rb", made("big", :tflite))
    assert_includes out, "y: #<Tenure::Tensor float32 [1, 512]>"
    assert_operator out[/loaded: (\d+)/, 1].to_i - out[/closed: (\d+)/, 1].to_i, :>, 60
  end

  def test_hot_swap
    answers = [{ "y" => [[3.0, 5.0, 7.0]] }]
    assert_equal "answers: #{answers}\nlive models: 1\n",
                 example("hot_swap.rb", made("batch", :onnx))
  end

  def test_the_signatures_name_the_public_methods
    Dir.glob("#{__dir__}/../sig/*.rbs").each do |file|
      Array(RBS::Parser.parse_signature(File.read(file))).flatten.each { compare(_1, Object) }
    end
  end

  private

  def example(name, *arguments)
    out, err, = capture(RbConfig.ruby, "-w", "#{ROOT}/examples/ruby/#{name}", *arguments)
    assert_empty err
    out
  end

  def compare(declaration, parent)
    return unless [RBS::AST::Declarations::Class,
                   RBS::AST::Declarations::Module].include?(declaration.class)

    real = parent.const_get(declaration.name.name, false)
    names = declaration.members.filter_map do |member|
      compare(member, real)
      member.respond_to?(:new_name) ? member.new_name : (member.name if member.respond_to?(:kind))
    end
    actual = real.public_instance_methods(false)
    actual = real < Struct ? actual.grep_v(/=\z/) : actual + real.singleton_methods(false)
    assert_equal (actual - [:new]).sort, (names - [:initialize]).sort, real.name
  end
end
