"""OpenEnv's own server around the least that a shell environment can be: `bash -c`, with no sandbox."""

import socket
import subprocess

import uvicorn
from openenv.core.env_server import Action, Environment, Observation, State, create_app

# This server runs commands on the host, so it takes only the benchmark's.
ALLOWED = "/bin/true"


class ShellAction(Action):
    command: str


class ShellObservation(Observation):
    stdout: str = ""
    stderr: str = ""
    exit_code: int = 0


class Shell(Environment):
    SUPPORTS_CONCURRENT_SESSIONS = True

    def reset(self, seed: int | None = None, episode_id: str | None = None, **_: object) -> ShellObservation:
        return ShellObservation()

    def step(self, action: ShellAction, timeout_s: float | None = None, **_: object) -> ShellObservation:
        if action.command != ALLOWED:
            raise ValueError(f"only {ALLOWED} is run here")
        done = subprocess.run(["bash", "-c", action.command], capture_output=True, text=True, check=False)
        return ShellObservation(stdout=done.stdout, stderr=done.stderr, exit_code=done.returncode, reward=0.0)

    @property
    def state(self) -> State:
        return State()


def main() -> None:
    app = create_app(Shell, ShellAction, ShellObservation, max_concurrent_envs=128)
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run(sockets=[listener])


if __name__ == "__main__":
    main()
