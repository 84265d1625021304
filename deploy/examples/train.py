#!/usr/bin/env python3
"""A training loop that reports its checkpoints to Basalt, and saves at once when it is asked to."""

import json
import os
import ssl
import threading
import time
import urllib.request
from pathlib import Path
from typing import Any

URL = os.environ["BASALT_URL"]
TOKEN = Path(os.environ.get("BASALT_TOKEN_FILE", "/var/run/basalt/token"))
TLS = ssl.create_default_context(cafile=os.environ.get("BASALT_CA_FILE"))
# Basalt is inside the cluster, so the token must not go to a proxy.
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=TLS))
STATE = Path(os.environ.get("STATE_FILE", "/state/step"))
STEPS = 100_000
SAVE_EVERY = 6_000


def call(path: str, body: dict[str, str] | None = None) -> Any:
    """Returns None on a failure: training goes on without Basalt."""
    try:
        # The kubelet replaces the token before it expires, so it is read every time.
        headers = {"Authorization": f"Bearer {TOKEN.read_text().strip()}"}
        data = None if body is None else json.dumps(body).encode()
        with HTTP.open(urllib.request.Request(URL + path, data, headers), timeout=40) as answer:
            return json.load(answer)
    except OSError as error:
        print(f"{path} failed: {error}", flush=True)
        return None


def listen(asked: threading.Event) -> None:
    known = ""
    while True:
        answer = call(f"/v1/checkpoint-request?wait=30s&known={known}")
        if answer is None:
            time.sleep(2)
        elif answer["requested"] not in (None, known):
            known = answer["requested"]
            asked.set()


def save(step: int) -> None:
    draft = STATE.with_suffix(".tmp")
    draft.write_text(str(step))
    draft.replace(STATE)
    print(f"saved step {step}", flush=True)
    # Only now, because the pod may be evicted as soon as it has reported.
    call("/v1/checkpoint", {"path": str(STATE)})


def main() -> None:
    asked = threading.Event()
    threading.Thread(target=listen, args=(asked,), daemon=True).start()
    done = int(STATE.read_text()) if STATE.exists() else 0
    print(f"starting after step {done}", flush=True)
    for step in range(done + 1, STEPS + 1):
        time.sleep(0.1)  # One step of training.
        if asked.is_set() or step % SAVE_EVERY == 0:
            asked.clear()
            save(step)


if __name__ == "__main__":
    main()
