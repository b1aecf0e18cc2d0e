"""A service's processes. Each serves one request at a time, and requests queue for them."""

import json
import random
import subprocess
from collections import deque
from typing import Any

import clock
from telemetry import Json, log

LIB = "/srv/shop/lib"
COMMANDS = {
    "py": ["/usr/bin/python3", "-SB", f"{LIB}/shop.py"],
    "php": ["/usr/bin/php", "-n", f"{LIB}/shop.php"],
    "pl": ["/usr/bin/perl", f"-I{LIB}", "-MShop", "-e", "Shop::serve(@ARGV)"],
}
MOST_QUEUED = 12


class Worker:
    def __init__(self, pool: "Pool") -> None:
        self.folder, self.requests_left = pool.folder, pool.chance.randrange(100, 700)
        self.settings: Json = {}
        argv = [*COMMANDS[pool.language], pool.folder]
        self.process = subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={"PERL_HASH_SEED": "0"}
        )

    def tell(self, message: object) -> Any:
        """Gives what it says next."""
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()
        line = self.process.stdout.readline()
        if not line.startswith(b"["):
            raise RuntimeError(f"A worker of {self.folder} said {line + self.process.stdout.readline()!r}")
        return json.loads(line)

    def end(self) -> None:
        self.process.kill()
        self.process.communicate()


class Pool:
    def __init__(self, name: str, language: str, chance: random.Random) -> None:
        self.name, self.language, self.chance = name, language, chance
        self.folder = ""
        self.settings: Json = {}
        self.idle: list[Worker] = []
        self.busy = 0
        self.queue: deque[clock.Future[None]] = deque()

    async def take(self) -> Worker | None:
        """None if the queue is full."""
        if self.busy < self.settings["workers"]:
            self.busy += 1
        elif len(self.queue) < MOST_QUEUED:
            self.queue.append(clock.Future())
            await self.queue[-1]
        else:
            return None
        if self.idle:
            return self.idle.pop()
        # A release, a restart, more load and a worker's old age all look like this.
        log(self.name, "INFO", "worker started")
        return Worker(self)

    def give_back(self, worker: Worker) -> None:
        worker.requests_left -= 1
        if worker.requests_left > 0 and worker.folder == self.folder:
            self.idle.append(worker)
        else:
            worker.end()
        if self.queue:
            self.queue.popleft().settle(None)
        else:
            self.busy -= 1

    def restart(self) -> None:
        while self.idle:
            self.idle.pop().end()
