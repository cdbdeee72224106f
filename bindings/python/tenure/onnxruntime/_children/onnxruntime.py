"""Installs the drop-in in a spawned process, which has its parent's sys.path but not its hooks."""

import importlib
import sys

from tenure.onnxruntime import install

del sys.modules[__name__]
install()
importlib.import_module(__name__)  # the import of this file returns what is then in sys.modules
