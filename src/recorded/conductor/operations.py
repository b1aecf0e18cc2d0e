"""What is done to the shop: one function for each kind of step."""

import os
import shutil
import subprocess
import tempfile

import clock
import facts
import mesh
import shoppers
from misreadings import misread
from partners import PARTNERS
from stores import STORES, postgres
from telemetry import Json, emit, log, versions
from translate import translate

REPOSITORY = "/srv/shop"
ADVERTISED = 4

_hashes: dict[str, str] = {}


def _git(*words: str, **variables: str) -> str:
    return subprocess.check_output(["git", *words], cwd=REPOSITORY, env={**os.environ, **variables}, text=True)


def commit(step: Json) -> None:
    files = {path: translate(path, text) for path, text in step["files"].items()}
    if not _hashes:
        os.makedirs(REPOSITORY)
        _git("init", "--quiet", "--initial-branch=main")
        files["products.md"] = facts.product_sheet()
    for path, content in files.items():
        os.makedirs(os.path.dirname(f"{REPOSITORY}/{path}"), exist_ok=True)
        with open(f"{REPOSITORY}/{path}", "w") as file:
            file.write(content)
    author = step["author"]
    person = {"NAME": author, "EMAIL": f"{author}@shop.example", "DATE": f"{clock.now // clock.SECOND} +0000"}
    variables = {f"GIT_{role}_{name}": value for role in ("AUTHOR", "COMMITTER") for name, value in person.items()}
    _git("add", *files)
    _git("-c", "maintenance.auto=false", "commit", "-q", "--allow-empty", "-m", step["message"], **variables)
    name, _, diff = _git("show", "--format=%H").partition("\n\n")
    _hashes[step["id"]] = name
    emit("commit", at_us=clock.now, hash=name, diff=diff, files=files)


def release(step: Json) -> None:
    """Of the service as the repository has it, which is as its latest commit left it."""
    service, name = step["service"], _hashes[step["commit"]]
    pool, versions[service] = mesh.pools[service], name[:8]
    # An error may quote its path, so that must not give the version away.
    pool.folder = shutil.copytree(f"{REPOSITORY}/services/{service}", f"{tempfile.mkdtemp()}/{service}")
    pool.restart()
    emit("release", at_us=clock.now, service=service, hash=name)


def restart(step: Json) -> None:
    mesh.pools[step["service"]].restart()


def advertise(step: Json) -> None:
    offers = shoppers.offers[step["field"]]
    offers[step["name"]] = step["promise"]
    for name in list(offers)[:-ADVERTISED]:
        del offers[name]


def configure(step: Json) -> None:
    owner, name, value = step["owner"], step["name"], step["value"]
    if name == "timeout_ms":
        before, mesh.timeouts[owner] = mesh.timeouts.get(owner), value
    else:
        before, mesh.pools[owner].settings[name] = mesh.pools[owner].settings.get(name), value
    was = "" if before is None else f" (was {before})"
    log("config", "INFO", f"change {step['id']} by {step['author']}: {owner}.{name} = {value}{was}")


def skew(step: Json) -> None:
    holder, copy = step["holder"], step["copy"]
    facts.skew(copy, step.get("expression"))
    if holder in PARTNERS:
        return
    assert postgres.process, "an import is planned while postgres is stopped"
    rows = facts.import_column(holder, copy)
    log("importer", "INFO", f"import {step['id']} by {step['author']}: loaded {rows} rows of {holder}.{copy}")


def stop(step: Json) -> None:
    name = step["service"]
    mesh.down[name] = step["how"]
    if name in STORES and step["how"] == "stopped":
        STORES[name].stop()
    elif name in mesh.pools:
        mesh.pools[name].restart()


def start(step: Json) -> None:
    name = step["service"]
    if mesh.down.pop(name) == "stopped" and name in STORES:
        STORES[name].start()


OPERATIONS = {do.__name__: do for do in [commit, release, restart, advertise, configure, skew, misread, stop, start]}
