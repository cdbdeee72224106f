"""Starts the `tenure` command, and tells it about the engines that pip has installed."""

import os
import signal
import sys

from . import _native
from ._engines import PACKAGES, package_site


def main() -> None:
    here = os.path.dirname(_native.__file__)
    # The command searches its own site-packages, but cannot know the rest of sys.path.
    for package, variable in PACKAGES.items():
        site = package_site(package)
        if site and site != os.path.dirname(here) and not os.environ.get(variable):
            os.environ[variable] = site
    if sys.platform == "win32":
        import subprocess

        # No process can become another here. The console's Ctrl-C reaches both, and this one waits.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, signal.SIG_IGN)
        sys.exit(subprocess.call([os.path.join(here, "tenure.exe"), *sys.argv[1:]]))
    else:
        # Python ignores these, and the command would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        command = os.path.join(here, "tenure")
        os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
