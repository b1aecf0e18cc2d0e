"""The service mesh. It carries every call, and so it is where latency, timeouts, retries and spans come from."""

import random
from dataclasses import dataclass, field
from typing import Any

import clock
from clock import MILLISECOND
from partners import PARTNERS
from stores import REFUSED, StoreError, postgres, redis
from telemetry import Json, Span, Trace, flat, log
from workers import Pool

#: The signature of every failure that is not a service's own doing.
UNAVAILABLE = "unavailable"
STORE_TIMEOUT_MS = 4000
RESET_RATE = 0.004
BODY_RATE = 1 / 40

chance = random.Random()
pools: dict[str, Pool] = {}
#: In milliseconds, by who is called.
timeouts: dict[str, int] = {}
#: What is "stopped" or "hung".
down: dict[str, str] = {}


@dataclass
class Reply:
    status: int
    body: Any
    #: Of a failure: what it was where it began, and the services that it went through. No span has these.
    signature: str = ""
    error: str = ""
    failing: list[str] = field(default_factory=list)


def failure(error: str, status: int = 502, signature: str = UNAVAILABLE) -> Reply:
    return Reply(status, {"error": error}, signature, error)


def latency(least_ms: float, most_ms: float) -> clock.Future[None]:
    """Skewed as real ones are, but bounded, so that a healthy shop is never too slow."""
    return clock.sleep((least_ms + (most_ms - least_ms) * chance.random() ** 3) * MILLISECOND)


async def serve(service: str, path: str, request: Json, parent: Span | Trace, **attributes: object) -> Reply:
    pool = pools[service]
    span = Span(service, path, "SERVER", parent, attributes)
    span.note("arg", request)
    worker = await pool.take()
    if clock.now > span.start:
        span.attributes["queue_ms"] = (clock.now - span.start) // MILLISECOND
    if worker:
        await latency(0.4, 6)
        fresh = None if worker.settings == pool.settings else pool.settings
        worker.settings, last = dict(pool.settings), Reply(200, None)
        verb, *words = worker.tell([path, request, fresh])
        while verb not in ("reply", "crash", "pass"):
            last = await _carry(span, verb, words)
            verb, *words = worker.tell([last.status, last.body])
        pool.give_back(worker)
        if verb == "pass":
            reply = Reply(
                502 if last.status >= 500 else last.status, last.body, last.signature, last.error, last.failing
            )
        elif verb == "crash":
            reply = failure(words[0][:300], 500, f"crash in {service}")
        else:
            reply = Reply(words[0], words[1] or {}, f"crash in {service}")
    else:
        reply = failure("over capacity", 503)
    span.attributes["http.response.status_code"] = reply.status
    if reply.status < 500:
        span.note("app", reply.body)
    if reply.status != 200:
        reply.failing.append(service)
    if reply.status >= 500:
        log(service, "ERROR", f"{path} failed: {reply.body['error']}", span.trace)
    span.end(reply.body["error"] if reply.status >= 500 else None)
    return reply


async def _carry(span: Span, verb: str, words: list[Any]) -> Reply:
    if verb == "log":
        log(span.service, words[0], words[1], span.trace)
        return Reply(200, None)
    if verb == "minute":
        return Reply(200, clock.now // clock.MINUTE)
    if verb == "call":
        return await _call(span, words[0], words[1], words[2] or {})
    return await _ask_store(span, verb, words)


async def _call(parent: Span, peer: str, path: str, request: Json) -> Reply:
    def open_span() -> Span:
        return Span(parent.service, f"{peer} {path}", "CLIENT", parent, {"peer.service": peer})

    # Only a call that never arrived is sent again, so no retry does a thing twice.
    for attempt in (1, 2):
        if chance.random() >= RESET_RATE:
            break
        lost = open_span()
        await latency(0.2, 9)
        lost.end("Connection reset by peer")
        log(parent.service, "WARN", f"retrying {peer} {path} after attempt {attempt}: connection reset", parent.trace)
        await latency(10, 40)
    span = open_span()
    span.trace.callers[peer] = parent.service
    await latency(0.2, 2)
    limit, outcome = timeouts[peer], clock.Future[Reply]()
    if down.get(peer) == "stopped":
        outcome.settle(failure(REFUSED))
    elif peer not in down:
        clock.start(_deliver(span, peer, path, request, outcome))
    clock.after(limit * MILLISECOND, lambda: outcome.settle(failure(f"timed out after {limit} ms", 504)))
    reply = await outcome
    if peer in PARTNERS and reply.status == 200:
        span.note("reply", reply.body)
    if reply.status < 500:
        span.end()
        return reply
    words = f"{peer} answered {reply.status}" if reply.failing else reply.error
    span.end(words)
    passed_on = words if reply.failing else f"calling {peer}: {words}"
    return Reply(reply.status, {"error": passed_on}, reply.signature, reply.error, reply.failing)


async def _deliver(span: Span, peer: str, path: str, request: Json, outcome: clock.Future[Reply]) -> None:
    if peer in PARTNERS:
        await latency(*PARTNERS[peer].latency)
        outcome.settle(Reply(200, PARTNERS[peer].answer(request, chance)))
    else:
        outcome.settle(await serve(peer, path, request, span))


async def _ask_store(parent: Span, store: str, words: list[Any]) -> Reply:
    said = {"db.query.text": words[0]} if store == "postgres" else {"db.redis.key": flat(words[1])}
    span = Span(parent.service, f"{store} {words[0].split()[0]}", "CLIENT", parent, {"peer.service": store, **said})
    await latency(1, 12)
    try:
        if down.get(store) == "hung":
            await clock.sleep(STORE_TIMEOUT_MS * MILLISECOND)
            reply = failure(f"timed out after {STORE_TIMEOUT_MS} ms", 504)
        else:
            reply = Reply(200, postgres.run(*words) if store == "postgres" else redis.run(*words))
            span.note("db", {"result": reply.body})
    except StoreError as error:
        reply = failure(str(error), 500, UNAVAILABLE if str(error) == REFUSED else f"crash in {parent.service}")
    span.end(reply.error or None)
    if reply.error:
        reply.body = {"error": f"calling {store}: {reply.error}"}
    return reply


async def enter(front: str, address: str, path: str, request: Json) -> tuple[Trace, Reply, int]:
    """A request from outside, by way of the proxy. Gives the milliseconds that it took too."""
    trace, began = Trace(keeps_bodies=chance.random() < BODY_RATE), clock.now
    marks = {"client.address": address, **({"bodies": "kept"} if trace.keeps_bodies else {})}
    reply = await serve(front, path, request, trace, **marks)
    took_ms = (clock.now - began) // MILLISECOND
    log("proxy", "INFO", f"{address} POST {path} {reply.status} {took_ms}ms", trace)
    return trace, reply, took_ms
