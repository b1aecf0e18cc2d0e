"""Training rollouts as a run folder, which `rootgym report`, `rootgym replay` and the console's Review open."""

import json
import os
import platform
import re
import uuid
from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from .episode import Episode, Step
from .prompt import PROMPT_VERSION
from .render import Results

#: run.json lists every episode and is written again for each, so a long training takes several folders.
MOST_EPISODES = 10_000

_LEVERS = ("deception", "ticket_detail", "noise")
_OUTPUT = ("stdout", "stderr", "exit_code", "cwd", "timed_out", "truncated", "step", "steps_left")


def _stamp(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _family(task: str, seed: int) -> str:
    """Each seed of a site is another system, with other faults."""
    name = task.split(".")[0]
    return f"{name}/{seed}" if re.fullmatch(r"site-\d(-held-out)?", name) else name


def _write(path: Path, value: object) -> None:
    """Whole or not at all, since a report may be reading."""
    draft = path.with_name(f"{path.name}.draft")
    draft.write_text(json.dumps(value), encoding="utf-8")
    draft.replace(path)


def _atif_step(step: Step, result: str) -> dict[str, Any]:
    call = f"step-{step.observation['step']}"
    output = {name: step.observation[name] for name in _OUTPUT}
    return {
        "source": "agent",
        "message": step.reply,
        "tool_calls": [{"tool_call_id": call, "function_name": "bash", "arguments": {"command": step.command}}],
        "observation": {"results": [{"source_call_id": call, "content": result, "extra": output}]},
        "extra": {"reward": step.reward, "done": "score" in step.observation},
    }


class RolloutLog:
    """Give `save` to a Gym as `on_verdict`. The folder must be new, and is for one process."""

    def __init__(self, folder: str | os.PathLike[str], model: str = "policy") -> None:
        self.folder = Path(folder)
        self.folder.mkdir(parents=True)
        self._model = model
        self._attempts: Counter[str] = Counter()
        self._version = next((each.version for each in metadata.distributions(name="rootgym")), "")
        sitting = {"started": _stamp(datetime.now(UTC)), "rootgym": self._version, "node": "", "gym": "a server"}
        self._run: dict[str, Any] = {
            "format": 1,
            "id": str(uuid.uuid4()),
            "config": {"selection": {}, "agent": "model", "agent_config": {"model": model}, "task_versions": {}},
            "sittings": [{**sitting, "platform": platform.system().lower(), "cores": os.cpu_count() or 1, "jobs": 1}],
            "episodes": [],
        }

    def save(self, episode: Episode) -> Path:
        """Writes an episode that has its verdict, and gives its folder."""
        if episode.verdict is None:
            raise ValueError("Only an episode with a verdict can be saved.")
        if len(self._run["episodes"]) >= MOST_EPISODES:
            raise ValueError(f"{self.folder} has {MOST_EPISODES} episodes, which is the limit. Start another log.")
        state, planned = episode.state, self._plan(episode)
        result = {
            **planned,
            **{name: value for name, value in asdict(episode.verdict).items() if value is not None},
            **{name: state[name] for name in ("task_version", "image", "options")},
            **{"format": 1, "status": "graded", "error": None, "earlier_errors": []},
            "family": _family(planned["task"], planned["seed"]),
            "agent_config": {"model": self._model},
            "started": _stamp(episode.started),
            "seconds": (datetime.now(UTC) - episode.started).total_seconds(),
            "steps": len(episode.steps),
            "usage": dict.fromkeys(("model_calls", "prompt_tokens", "completion_tokens", "format_errors"), 0),
        }
        folder: Path = self.folder / "episodes" / planned["id"]
        folder.mkdir(parents=True)
        _write(folder / "trajectory.json", self._trajectory(episode, result))
        _write(folder / "result.json", result)

        config = self._run["config"]
        config["task_versions"][planned["task"]] = state["task_version"]
        config["options"] = {name: state["options"][name] for name in ("reward_mode", "score_scale")}
        config |= {"image": state["image"], "prompt_version": PROMPT_VERSION}
        config["command_timeout_s"] = episode.briefing["limits"]["command_timeout_s"]
        self._run["episodes"].append(planned)
        _write(self.folder / "run.json", self._run)
        return folder

    def _plan(self, episode: Episode) -> dict[str, Any]:
        task, seed, options = (episode.state[name] for name in ("task_name", "seed", "options"))
        incident = {"task": task, "seed": seed, "levers": {name: options[name] for name in _LEVERS if name in options}}
        self._attempts[key := json.dumps(incident)] += 1
        slug = re.sub(r"[^\w.+-]", "_", task, flags=re.ASCII)[:80]
        return {"id": f"{len(self._run['episodes']):05}-{slug}-s{seed}", **incident, "attempt": self._attempts[key]}

    def _trajectory(self, episode: Episode, result: dict[str, Any]) -> dict[str, Any]:
        results, score = Results(), result["score"]
        steps = [
            {"source": "system", "message": episode.briefing["system_prompt"]},
            {"source": "user", "message": episode.briefing["ticket"]},
            *(_atif_step(step, results.render(step.command, step.observation)) for step in episode.steps),
        ]
        return {
            "schema_version": "ATIF-v1.7",
            "session_id": self._run["id"],
            "trajectory_id": f"{self._run['id']}/{result['id']}",
            "agent": {"name": "model", "version": self._version, "model_name": self._model},
            "steps": [{"step_id": at + 1, "timestamp": result["started"], **step} for at, step in enumerate(steps)],
            "final_metrics": {"total_prompt_tokens": 0, "total_completion_tokens": 0, "total_steps": len(steps)},
            "extra": {"task_id": result["task"], "correct": result["solved"], "reward": score, "result": result},
        }
