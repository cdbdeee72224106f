# frozen_string_literal: true

require_relative "test_helper"

# Installs the gem outside the checkout, from git. tests/dist installs the gems that are built.
class PackageTest < TenureTest
  parallelize_me!

  # Nothing of the checkout's, and no optimisation, which halves the time.
  CLEAN = { "RUBYLIB" => nil, "CMAKE_BUILD_TYPE" => "None" }.freeze
  APP = <<~RUBY
    require "tenure/onnxruntime"
    model = OnnxRuntime::Model.new(OnnxRuntime::Datasets.example("mul_1.onnx"))
    p model.predict({ X: [[2, 2]] * 3 })["Y"].flatten.sum
    puts Process.uid, Tenure.start_engine(:onnx).library
    Tenure.load(OnnxRuntime::Datasets.example("mul_1.onnx"), isolate: true).close
  RUBY

  def test_through_bundler_with_a_vendored_engine_as_another_user
    Dir.mktmpdir do |folder|
      FileUtils.mkdir_p([app = "#{folder}/app", bin = "#{folder}/bin"])
      File.write("#{app}/Gemfile", %(gem "tenure", git: "file://#{repository(folder)}"\n))
      env = { **CLEAN, "BUNDLE_PATH" => "#{app}/bundle", "BUNDLE_SILENCE_ROOT_WARNING" => "1" }
      succeed("bundle", "install", env:, chdir: app)
      succeed("bundle", "exec", "tenure", "engines", "install", "onnx", "--dir", "vendor/tenure",
              env:, chdir: app)
      File.chmod(0o755, folder)
      File.symlink(succeed("sh", "-c", "command -v git").chomp, "#{bin}/git")

      nobody = Etc.getpwnam("nobody")
      sum, uid, engine = succeed(
        *(unless Process.uid.zero?
            "sudo"
          end), "setpriv", "--reuid=#{nobody.uid}", "--regid=#{nobody.gid}",
        "--clear-groups", "env", "-i", "PATH=#{bin}", "BUNDLE_PATH=#{app}/bundle",
        RbConfig.ruby, "-rbundler/setup", "-e", APP, chdir: app
      ).lines(chomp: true)
      assert_equal ["42.0", nobody.uid.to_s], [sum, uid]
      assert_includes engine, "#{app}/vendor/tenure"
    end
  end

  private

  def succeed(*command, **options)
    out, err, status = capture(*command, **options)
    assert_predicate status, :success?, "#{command.join(' ')}\n#{out}#{err}"
    out
  end

  # A repository of the working tree, so that what is not yet committed is tested too.
  def repository(folder)
    git = ["git", "--git-dir=#{folder}/tenure.git", "--work-tree=#{ROOT}"]
    succeed("git", "init", "-q", "--bare", "--initial-branch=master", "#{folder}/tenure.git")
    succeed(*git, "add", "-A", chdir: ROOT)
    succeed(*git, "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm",
            "Test")
    "#{folder}/tenure.git"
  end
end
