# frozen_string_literal: true

# Installs the extension in tenure/<Ruby's version>/, and the core in tenure/native/. The core is
# built with CMake, unless the gem carries it, or --with-core=FOLDER names a build of it.

require "etc"
require "mkmf"

root = File.expand_path("../../../..", __dir__)
prebuilt = File.join(__dir__, "prebuilt")
core = given = with_config("core", (prebuilt if File.directory?(prebuilt)))
library, origin =
  RUBY_PLATFORM.include?("darwin") ? %w[libtenure.dylib @loader_path] : %w[libtenure.so $$ORIGIN]

unless given
  abort "tenure is built with CMake. Install it, and try again." unless find_executable("cmake")
  core = File.expand_path("core")
  built = system("cmake", "-S", root, "-B", core) &&
          system("cmake", "--build", core, "--parallel", Etc.nprocessors.to_s)
  abort "tenure's core could not be built; CMake's messages are above." unless built
end

# Copied here, so that no path in the Makefile can hold a space.
FileUtils.mkdir_p("native")
shipped = [library, "tenure", "tenure-worker"].map { |name| File.join(core, name) }
FileUtils.install(shipped, "native", preserve: true, mode: 0o755)
FileUtils.install(File.join(root, "include/tenure.h"), "native", preserve: true, mode: 0o644)
FileUtils.rm_rf(core) unless given

$INCFLAGS << " -Inative"
$CFLAGS << " -std=gnu11 -fvisibility=hidden"
$warnflags = "-Wall -Wextra -Wno-unused-parameter#{' -Werror' if enable_config('werror')}"
$LOCAL_LIBS << " -Lnative -ltenure '-Wl,-rpath,#{origin}/../native'"
$distcleanfiles << "native/*"

create_makefile("tenure/#{RUBY_VERSION[/\d+\.\d+/]}/native")
File.open("Makefile", "a") { |makefile| makefile << <<~MAKE }

  $(OBJS): native/tenure.h
  install: install-core
  install-core:
  \t$(MAKEDIRS) $(RUBYARCHDIR)/../native
  \t$(INSTALL_PROG) native/#{library} native/tenure native/tenure-worker $(RUBYARCHDIR)/../native
MAKE
