"""A web service of two models, for gunicorn to preload. SIDE says whose they are."""

import os
import time
from collections.abc import Callable
from typing import Any

from peers import case, open_ours, open_peer

OURS = os.environ["SIDE"] == "tenure"
CALLS = [
    open_ours(subject, None)[1] if OURS else open_peer(subject, None)
    for subject in (case("MiniLM at 1x32"), case("Piper"))
]
if os.environ.get("WARM_UP"):
    for each in CALLS:
        each()


def app(environ: dict[str, Any], start_response: Callable[..., Any]) -> list[bytes]:
    """Answers with its process's id, and the seconds that the models took."""
    start = time.perf_counter()
    for call in CALLS:
        call()
    start_response("200 OK", [])
    return [f"{os.getpid()} {time.perf_counter() - start}".encode()]
