"""Each app here runs the model plain, prepared and isolated, and prints a line for each run."""

import sys

import numpy as np
import tenure

x = (np.arange(3 * 48 * 192, dtype=np.float32) % 16 / 16).reshape(1, 3, 48, 192)
for cache, isolate in (False, False), (True, False), (True, True):
    with tenure.load(sys.argv[1], cache=cache, isolate=isolate) as model:
        if cache:
            model.prepare()
        (y,) = model.run({"x": x}).values()
        print(model.prepared, model.isolated, *y.ravel())
