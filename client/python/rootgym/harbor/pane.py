"""Answers what terminus-2 asks of tmux, so that each command that it types is one step and nothing else is any.

A real tmux on the machine would escape the step limit, stop a site's customers, and end with the first reboot.
"""

import asyncio
import base64
import json
import re
import shlex
import time

from ..episode import Episode, Output

_DONE = Output("", "", 0)
_ENTER = {"Enter", "KPEnter", "C-m", "C-j"}
_OTHER_KEY = re.compile(r"[CM]-.|Escape|Tab|BSpace|Up|Down|Left|Right")
#: Keys that are too long for tmux's command line come in a file.
_PASTE_FILE = "/tmp/.runtime-tmux-paste-"
_PASTED = re.compile(rf"printf %s ([\w+/=]+) \| base64 -d >>? {re.escape(_PASTE_FILE)}\w+")
_NEW_SESSION = re.compile(r"export TERM=\S+ && export SHELL=\S+ && tmux new-session .*-x (\d+) -y (\d+) .*", re.DOTALL)


class Pane:
    def __init__(self, episode: Episode) -> None:
        self._episode = episode
        self._width, self._height = 160, 40
        self._typed = ""
        self._pasted = ""
        self._started = time.monotonic()
        #: All that was shown, with its seconds from the start.
        self._shown: list[tuple[float, str]] = []
        self._prompt()

    async def answer(self, command: str) -> Output | None:
        """None if the command is not for the terminal."""
        if size := _NEW_SESSION.fullmatch(command):
            self._width, self._height = map(int, size.groups())
        elif pasted := _PASTED.fullmatch(command):
            self._pasted += pasted[1]
        elif command.startswith("tmux send-keys "):
            words = shlex.split(command)
            for key in words[words.index("--") + 1 :]:
                await self._press(key)
        elif command.startswith("tmux load-buffer "):
            text, self._pasted = base64.b64decode(self._pasted).decode(), ""
            await self._press(text)
        elif command.startswith("tmux capture-pane "):
            lines = ("".join(text for _, text in self._shown) + self._typed).split("\n")
            return Output("\n".join(lines if " -S - " in command else lines[-self._height :]) + "\n", "", 0)
        elif command.startswith("tmux has-session "):
            return Output("", "", int(self._episode.done))
        elif not command.startswith(("tmux -V", "tmux set-option ", "asciinema --version", f"rm -f {_PASTE_FILE}")):
            return None
        return _DONE

    def recording(self) -> str:
        """In asciicast's version 2."""
        header = {"version": 2, "width": self._width, "height": self._height}
        events = [[round(seconds, 3), "o", text.replace("\n", "\r\n")] for seconds, text in self._shown]
        return "".join(f"{json.dumps(line)}\n" for line in [header, *events])

    async def _press(self, key: str) -> None:
        if key == "C-c":
            self._typed = ""
        elif key in _ENTER or not _OTHER_KEY.fullmatch(key):
            self._typed += "\n" if key in _ENTER else re.sub(r"\r\n?", "\n", key)
        if not self._typed.endswith("\n") or await _is_unfinished(self._typed):
            return
        command, self._typed = self._typed.strip(), ""
        if command in ("", "clear") or command.startswith("asciinema rec "):
            return
        self._show(f"{command}\n")
        output = await self._episode.run(command)
        for stream in filter(None, (output.stdout, output.stderr)):
            self._show(stream.removesuffix("\n") + "\n")
        self._prompt()

    def _prompt(self) -> None:
        last = self._episode.steps[-1].observation if self._episode.steps else self._episode.briefing
        self._show(f"[steps left: {last['steps_left']}] {last['cwd']} # ")

    def _show(self, text: str) -> None:
        self._shown.append((time.monotonic() - self._started, text))


async def _is_unfinished(typed: str) -> bool:
    """Whether a shell would wait for more, as inside a here-document. `bash -n` only parses."""
    if re.match(r"\s*submit\b", typed, re.IGNORECASE):
        return False
    pipe = asyncio.subprocess.PIPE
    bash = await asyncio.create_subprocess_exec("/bin/bash", "-n", stdin=pipe, stderr=pipe, env={})
    _, complaint = await bash.communicate(typed.encode(errors="replace"))
    return typed.endswith("\\\n") or bool(re.search(rb"end.of.file|unexpected EOF", complaint))
