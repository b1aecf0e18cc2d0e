"""Redis and PostgreSQL: the daemons, their clients and their logs."""

import os
import re
import signal
import socket
import subprocess
import time
from typing import Any, BinaryIO

import psycopg2
from telemetry import Json, log

START_TIMEOUT_S = 120
REFUSED = "Connection refused"
#: The daemons live by the host's time, which is not the shop's.
HOST_TIME = re.compile(r"^\d+:\w+ \d+ \w+ \d+ [\d:.]+ (?:[-*#] )?| at \d{4}-\d\d-\d\d [\d:]+ \w+")


class StoreError(Exception):
    pass


class Store:
    name: str
    command: str
    stop_signal: int

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self.output, self.input = os.pipe()
        os.set_blocking(self.output, False)
        self.unfinished = b""

    def connect(self) -> None:
        raise NotImplementedError

    def start(self) -> None:
        argv, name = self.command.split(), self.name
        self.process = subprocess.Popen(argv, user=name, group=name, cwd="/", stdout=self.input, stderr=self.input)
        deadline = time.monotonic() + START_TIMEOUT_S
        while True:
            try:
                self.connect()
                return self.ship_logs()
            except (OSError, StoreError, psycopg2.OperationalError) as error:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{name} did not start: {os.read(self.output, 2000)!r}") from error
                time.sleep(0.05)

    def stop(self) -> None:
        assert self.process
        self.process.send_signal(self.stop_signal)
        self.process.wait()
        self.process = None
        self.ship_logs()

    def ship_logs(self) -> None:
        try:
            *lines, self.unfinished = (self.unfinished + os.read(self.output, 1 << 16)).split(b"\n")
        except BlockingIOError:
            return
        for line in lines:
            if body := HOST_TIME.sub("", line.decode(errors="replace")).strip():
                severity = "ERROR" if body.startswith(("ERROR", "FATAL")) else "WARN" if "WARNING" in body else "INFO"
                log(self.name, severity, body[:300])


class Postgres(Store):
    name, stop_signal = "postgres", signal.SIGINT
    command = (
        "/usr/lib/postgresql/15/bin/postgres -D /var/lib/postgresql/15/main --hba_file=/opt/conductor/hba.conf"
        " --config_file=/etc/postgresql/15/main/postgresql.conf --unix_socket_directories=/tmp --listen_addresses="
        " --external_pid_file=/tmp/postgres.pid --autovacuum=off --fsync=off --log_line_prefix="
    )

    def connect(self) -> None:
        connection = psycopg2.connect(host="/tmp", user="postgres")
        connection.autocommit = True
        self.cursor = connection.cursor()

    def run(self, query: str, *values: object) -> list[Json]:
        if not self.process:
            raise StoreError(REFUSED)
        try:
            self.cursor.execute(query, values or None)
        except (psycopg2.ProgrammingError, psycopg2.DataError, psycopg2.IntegrityError) as error:
            self.ship_logs()
            raise StoreError(str(error).splitlines()[0]) from error
        names = [column[0] for column in self.cursor.description or []]
        return [dict(zip(names, row, strict=True)) for row in self.cursor.fetchall()] if names else []


class Redis(Store):
    name, stop_signal = "redis", signal.SIGTERM
    command = "redis-server --dir /var/lib/redis --save 86400 1 --port 0 --unixsocket /tmp/redis.sock"

    def connect(self) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect("/tmp/redis.sock")
        self.reader: BinaryIO = self.socket.makefile("rb")
        self.run("DBSIZE")

    def run(self, *words: object) -> Any:
        if not self.process:
            raise StoreError(REFUSED)
        parts = "".join(f"${len(str(word).encode())}\r\n{word}\r\n" for word in words)
        self.socket.sendall(f"*{len(words)}\r\n{parts}".encode())
        return self.reply()

    def reply(self) -> Any:
        line = self.reader.readline().decode().rstrip()
        kind, rest = line[0], line[1:]
        if kind == "-":
            raise StoreError(rest)
        if kind == "*":
            return [self.reply() for _ in range(int(rest))]
        if kind == "$":
            return None if rest == "-1" else self.reader.read(int(rest) + 2)[:-2].decode()
        return int(rest) if kind == ":" else rest


postgres, redis = Postgres(), Redis()
STORES: dict[str, Store] = {"postgres": postgres, "redis": redis}
