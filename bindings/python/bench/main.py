"""tenure beside each engine's own Python package: main.py [time] [memory] [cluster]

Prints tab-separated rows of language, measure, peer, value, spread and target.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

if __name__ == "__main__":
    import cluster_rate
    import holding
    import timing

    parts = {"time": timing, "memory": holding, "cluster": cluster_rate}
    for name in sys.argv[1:] or parts:
        parts[name].report()
