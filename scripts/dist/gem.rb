# frozen_string_literal: true

# gem.rb FOLDER PLATFORM [RUBY...]: makes a platform's gem, of the binaries under the working
# directory and of what tenure.gemspec names, less the sources that they were built from.

require "fileutils"
require "rubygems/package"

out, platform, *rubies = ARGV
root = File.expand_path("../..", __dir__)
spec = Gem::Specification.load(File.join(root, "tenure.gemspec"))
spec.platform = platform
kept = spec.files.grep_v(%r{\A(CMakeLists\.txt|(cmake|src|cli|worker)/)})

if rubies.empty?
  spec.requirements = ["a C compiler"]
else
  kept = kept.grep_v(%r{\A(include|bindings/ruby/ext)/})
  spec.requirements = []
  spec.extensions = []
  spec.required_ruby_version = [">= #{rubies.first}", "< #{rubies.last.succ}.dev"]
end

kept.each do |name|
  FileUtils.mkdir_p(File.dirname(name))
  FileUtils.cp(File.join(root, name), name, preserve: true)
end
spec.files = Dir.glob("**/*").select { |name| File.file?(name) }
Gem::DefaultUserInteraction.ui = Gem::SilentUI.new # it would ask for a home page
Gem::Package.build(spec, false, false, File.join(out, spec.file_name))
