"""tenure beside each engine's own Python package: main.py [PART...]

Prints tab-separated rows of language, measure, peer, value, spread and target.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

if __name__ == "__main__":
    import cluster_rate
    import decoding
    import holding
    import libraries
    import timing

    parts = {
        "time": timing.report,
        "memory": holding.report,
        "decoder": decoding.report,
        "cluster": cluster_rate.report,
        "library-time": libraries.report_times,
        "library-start": libraries.report_starts,
        "library-memory": libraries.report_memory,
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
