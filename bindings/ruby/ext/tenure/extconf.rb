# frozen_string_literal: true

# Builds the core with CMake, and installs it beside the extension as tenure/native/.
# --with-core=FOLDER takes a CMake build that is already there instead.

require "etc"
require "mkmf"

root = File.expand_path("../../../..", __dir__)
core = with_config("core")

unless core
  abort "tenure is built with CMake. Install it, and try again." unless find_executable("cmake")
  core = File.expand_path("core")
  built = system("cmake", "-S", root, "-B", core) &&
          system("cmake", "--build", core, "--parallel", Etc.nprocessors.to_s)
  abort "tenure's core could not be built; CMake's messages are above." unless built
end

# Copied here, so that no path in the Makefile can hold a space.
FileUtils.mkdir_p("native")
shipped = %w[libtenure.so tenure tenure-worker].map { |name| File.join(core, name) }
FileUtils.install(shipped, "native", preserve: true, mode: 0o755)
FileUtils.install(File.join(root, "include/tenure.h"), "native", preserve: true, mode: 0o644)
FileUtils.rm_rf(core) unless with_config("core")

$INCFLAGS << " -Inative"
$CFLAGS << " -std=gnu11 -fvisibility=hidden"
$warnflags = "-Wall -Wextra -Wno-unused-parameter#{' -Werror' if enable_config('werror')}"
$LOCAL_LIBS << " -Lnative -ltenure '-Wl,-rpath,$$ORIGIN/native'"
$distcleanfiles << "native/*"

create_makefile("tenure/native")
File.open("Makefile", "a") { |makefile| makefile << <<~MAKE }

  $(OBJS): native/tenure.h
  install: install-core
  install-core:
  \t$(MAKEDIRS) $(RUBYARCHDIR)/native
  \t$(INSTALL_PROG) native/libtenure.so native/tenure native/tenure-worker $(RUBYARCHDIR)/native
MAKE
