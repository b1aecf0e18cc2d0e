"""One server on each node of a Ray cluster."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

#: A server exits within 10 s of SIGINT.
_STOP_S = 15


@contextmanager
def servers(
    *flags: str, command: Sequence[str] = ("rootgym",), resource: str | None = None, start_s: float = 600
) -> Iterator[list[str]]:
    """Runs `rootgym serve` with these flags on each live node, or on each that has `resource`, and gives their URLs.

    The URLs hold a fresh token. `start_s` leaves time for a node to build its machine image.
    """
    if isinstance(command, str) or not command:
        raise ValueError('command: expected a list of words, such as ["node", "dist/cli/main.js"]')
    if not ray.is_initialized():
        raise RuntimeError("Call ray.init() first.")
    nodes = [node for node in ray.nodes() if node["Alive"] and (resource is None or resource in node["Resources"])]
    if not nodes:
        raise ValueError(f"No live node has the resource {resource!r}.")
    token = secrets.token_hex(16)
    keeper = ray.remote(num_cpus=0)(_Keeper)
    keepers = [
        keeper.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)).remote()
        for node in nodes
    ]
    try:
        starts = [each.start.remote(list(command), flags, token, start_s) for each in keepers]
        yield [f"{url}/t/{token}" for url in ray.get(starts, timeout=start_s + _STOP_S)]
    finally:
        # Unlike get, wait does not raise for a node that has died.
        ray.wait([each.stop.remote() for each in keepers], num_returns=len(keepers), timeout=2 * _STOP_S)
        for each in keepers:
            ray.kill(each)


class _Keeper:
    """The actor that owns a node's server, whose output goes to Ray's logs."""

    def __init__(self) -> None:
        self._server: subprocess.Popen[bytes] | None = None

    def start(self, command: Sequence[str], flags: Sequence[str], token: str, start_s: float) -> str:
        host = ray.util.get_node_ip_address()
        if not shutil.which(command[0]):
            raise FileNotFoundError(f"{host} has no {command[0]}. Install rootgym there, or pass another command.")
        with tempfile.TemporaryDirectory() as folder:
            url_file = Path(folder, "url")
            serve = [*command, "serve", "--host", host, "--port", "0", *flags, "--url-file", str(url_file)]
            # The server must not outlive this actor, however that ends.
            self._server = subprocess.Popen(
                ["setpriv", "--pdeathsig", "INT", *serve],
                stdin=subprocess.DEVNULL,
                env={**os.environ, "ROOTGYM_TOKEN": token},
            )
            deadline = time.monotonic() + start_s
            while not url_file.exists():
                if (status := self._server.poll()) is not None:
                    raise RuntimeError(f"rootgym serve ended with {status} on {host}. Ray's logs have its output.")
                if time.monotonic() > deadline:
                    raise TimeoutError(f"rootgym serve was not listening on {host} after {start_s:g} s.")
                time.sleep(0.1)
            return url_file.read_text().strip()

    def stop(self) -> None:
        if self._server is None:
            return
        self._server.send_signal(signal.SIGINT)
        try:
            self._server.wait(_STOP_S)
        except subprocess.TimeoutExpired:
            self._server.kill()
