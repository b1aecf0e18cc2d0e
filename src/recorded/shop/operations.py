"""What is done to the shop: commits, releases, stops and starts."""

import os
import signal
import socket
import subprocess
import time

import clock
from telemetry import Json, emit
from web import PORTS

REPOSITORY = "/srv/shop"
START_TIMEOUT_S = 120
POSTGRES = "/usr/lib/postgresql/15/bin"
#: Each with its user, its command, and a command that succeeds once it serves.
DAEMONS = {
    "redis": ("redis", "redis-server --dir /var/lib/redis --save 86400 1", "redis-cli -e ping"),
    "postgres": (
        "postgres",
        f"{POSTGRES}/postgres -D /var/lib/postgresql/15/main --config_file=/etc/postgresql/15/main/postgresql.conf"
        " --hba_file=/etc/shop/hba.conf --unix_socket_directories= --autovacuum=off",
        f"{POSTGRES}/pg_isready -h 127.0.0.1",
    ),
    "proxy": ("root", "nginx -c /etc/shop/nginx.conf", f"nc -z 127.0.0.1 {PORTS['proxy']}"),
}

_running: dict[str, subprocess.Popen[bytes]] = {}
_versions: dict[str, str] = {}
_hashes: list[str] = []


def git(*words: str, **variables: str) -> str:
    return subprocess.check_output(["git", *words], cwd=REPOSITORY, env={**os.environ, **variables}, text=True)


def commit(step: Json) -> None:
    if not _hashes:
        os.makedirs(REPOSITORY)
        git("init", "--quiet", "--initial-branch=main")
    for path, content in step["files"].items():
        os.makedirs(os.path.dirname(f"{REPOSITORY}/{path}"), exist_ok=True)
        with open(f"{REPOSITORY}/{path}", "w") as file:
            file.write(content)
    at_s, author = clock.now() // 1_000_000, step["author"]
    person = {"NAME": author, "EMAIL": f"{author}@shop.example", "DATE": f"{at_s} +0000"}
    variables = {f"GIT_{role}_{name}": value for role in ("AUTHOR", "COMMITTER") for name, value in person.items()}
    git("add", ".")
    git("-c", "maintenance.auto=false", "commit", "--quiet", "--message", step["message"], **variables)
    name, _, diff = git("show", "--format=%H").partition("\n\n")
    _hashes.append(name)
    # A write that is longer than a pipe's buffer could be torn by another's, so a diff goes by way of a file.
    with open(f"/srv/commits/{name}.diff", "w") as file:
        file.write(diff)
    emit("commit", at_us=clock.now(), hash=name)


def release(service: str, commit_index: int) -> None:
    name = _hashes[commit_index]
    os.makedirs(f"/srv/live/{service}", exist_ok=True)
    with open(f"/srv/live/{service}/app.py", "w") as file:
        file.write(git("show", f"{name}:services/{service}/app.py"))
    _versions[service] = name[:8]
    if service in _running:
        stop(service)
    emit("release", at_us=clock.now(), service=service, hash=name)
    start(service)


def stop(name: str) -> None:
    process = _running.pop(name)
    process.send_signal(signal.SIGINT if name == "postgres" else signal.SIGTERM)
    process.wait()


def start(name: str) -> None:
    _running[name] = _start_daemon(name) if name in DAEMONS else _start_service(name)


def _start_daemon(name: str) -> subprocess.Popen[bytes]:
    user, command, probe = DAEMONS[name]
    process = subprocess.Popen(["chpst", "-u", user, *command.split()], cwd="/", stdout=subprocess.DEVNULL)
    deadline = time.monotonic() + START_TIMEOUT_S
    while subprocess.run(probe.split(), capture_output=True).returncode:
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"{name} did not start")
        time.sleep(0.02)
    return process


def _start_service(name: str) -> subprocess.Popen[bytes]:
    variables = {"SERVICE_NAME": name, "SERVICE_VERSION": _versions[name], "PYTHONPATH": f"{REPOSITORY}/lib"}
    variables |= {"SERVICE_PORTS": os.environ["SERVICE_PORTS"], "PYTHONPYCACHEPREFIX": "/tmp/compiled"}
    with socket.create_server(("127.0.0.1", PORTS[name])) as listener:
        argv = ["/usr/bin/python3", "-S", f"/srv/live/{name}/app.py"]
        process = subprocess.Popen(argv, env=variables, stdin=listener.fileno(), stdout=subprocess.PIPE)
    # It closes its output once it serves.
    assert process.stdout
    with process.stdout:
        process.stdout.read()
    return process
