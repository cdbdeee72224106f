"""`os.register_at_fork`, on systems that have no fork too."""

import os
from collections.abc import Callable

at_fork: Callable[..., None] = getattr(os, "register_at_fork", lambda **hooks: None)
