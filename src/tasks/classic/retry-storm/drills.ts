// The runbook's service levels, tried on a machine. Each verdict is a count that the renderer keeps, never a duration.
// What would take seconds to show is read from the settings.

import * as kit from "../../kit.ts";
import { demand, HAPROXY } from "../../kit.ts";
import { apiBudget, callsWhenStalled, hopsTo } from "./budget.ts";

export const LEVELS = { mostCalls: 2, burst: 6, longestQueue: 16 };

const MOST_PAGES = 25;
const SHORTEST_DEADLINE_MS = 3000;
/** More than the renderer's slots and its longest queue can hold. */
const SPIKE = 24;

export interface Tier {
  readonly name: string;
  readonly port: number;
  readonly program: string;
}

export interface Chain {
  readonly port: number;
  readonly api: Tier;
  readonly renderer: Tier;
}

export async function demandBoundedQueue(look: kit.Look, chain: Chain): Promise<void> {
  await pidOf(look, chain.renderer);
  const limit = await figure(look, chain, "queue_limit");
  demand(limit > 0 && limit <= LEVELS.longestQueue, "The queue can grow too long.");
  demand(limit >= LEVELS.burst, "The queue has no room for an ordinary burst.");
}

/** A paused renderer refuses at once, so every retry is seen without waiting for a deadline. */
export async function demandFewRetries(look: kit.Look, chain: Chain): Promise<void> {
  await demandChain(look, chain);
  const [order, path] = [kit.challenge(), `/run/${chain.renderer.name}.paused`];
  await look.install([{ kind: "file", path, content: "" }]);
  try {
    await ask(look, chain, order, 1);
    await awaitRest(look, chain);
  } finally {
    await look.install([{ kind: "absent", path }]);
  }
  const calls = await figure(look, chain, "calls", order);
  demand(calls > 0, `A request does not reach ${chain.renderer.name}.`);
  demand(calls <= LEVELS.mostCalls, `One request causes more than ${LEVELS.mostCalls} calls.`);
  const { api, hops } = await budgetOf(look, chain);
  const isMultiplied = hops.some((hop) => callsWhenStalled(hop, api) > LEVELS.mostCalls);
  demand(!isMultiplied, `A request that times out causes more than ${LEVELS.mostCalls} calls.`);
}

export async function demandPatience(look: kit.Look, chain: Chain): Promise<void> {
  await demandChain(look, chain);
  const { api, hops } = await budgetOf(look, chain);
  const isHasty = [api, ...hops].some(({ deadlineMs }) => deadlineMs < SHORTEST_DEADLINE_MS);
  demand(!isHasty, "A deadline leaves no room for a wait in the queue.");
  const order = kit.challenge();
  const cutOff = "The largest document is not delivered at the first call.";
  let isAnswered = false;
  const served = isServed(look, chain, order, MOST_PAGES).finally(() => {
    isAnswered = true;
  });
  // A second call is evidence enough, and the remaining retries need not be waited for.
  const watched = kit.until(look, "the largest document", async () => {
    demand((await figure(look, chain, "calls", order)) <= 1, cutOff);
    return isAnswered;
  });
  const [isDelivered] = await Promise.all([served, watched]);
  demand(isDelivered && (await figure(look, chain, "calls", order)) === 1, cutOff);
}

/** Any part of the spike may be turned away. The burst that follows must be served in full. */
export async function demandRecovery(look: kit.Look, chain: Chain): Promise<void> {
  const [spike, burst] = [kit.challenge(), kit.challenge()];
  await Promise.all(Array.from({ length: SPIKE }, () => kit.ifUp(ask(look, chain, spike, 1))));
  await awaitRest(look, chain);
  demand((await figure(look, chain, "calls", spike)) <= SPIKE * LEVELS.mostCalls, "A spike is multiplied.");
  const served = await Promise.all(Array.from({ length: LEVELS.burst }, () => isServed(look, chain, burst, 1)));
  const isRendered = (await figure(look, chain, "calls", burst)) >= LEVELS.burst;
  demand(served.every(Boolean) && isRendered, "An ordinary burst after a spike is not served.");
}

/** Nothing is left in hand, so no call is still to come. Both programs have a thread for each request. */
async function awaitRest(look: kit.Look, { api, renderer }: Chain): Promise<void> {
  for (const tier of [api, renderer]) {
    const pid = await pidOf(look, tier);
    // Connections are taken in order, so once this is answered every earlier one has its thread.
    await kit.http(look, { port: tier.port }, "/status");
    await kit.until(look, `the backlog of ${tier.name}`, async () =>
      (await look.proc.text(`${pid}/status`))?.includes("\nThreads:\t1\n"),
    );
  }
}

/** Until the reboot, haproxy's file need not be what it runs by. */
async function budgetOf(look: kit.Look, { port, api }: Chain) {
  const proxy = look.moment === "rebooted" && (await pidOf(look, { name: "haproxy", port, program: HAPROXY }));
  return { api: await apiBudget(look, api.port), hops: proxy ? await hopsTo(look, proxy, api.port) : [] };
}

const pidOf = (look: kit.Look, { name, port, program }: Tier) => kit.serverOf(look, name, port, program);

const demandChain = (look: kit.Look, { port, api, renderer }: Chain) =>
  kit.allInOrder([{ name: "haproxy", port, program: HAPROXY }, api, renderer].map((tier) => pidOf(look, tier)));

const ask = (look: kit.Look, { port }: Chain, order: string, pages: number) =>
  kit.http(look, { port }, `/document?order=${order}&pages=${pages}`);

async function isServed(look: kit.Look, chain: Chain, order: string, pages: number): Promise<boolean> {
  const { status, body } = await ask(look, chain, order, pages);
  return status === 200 && body === `signed order ${order}: ${pages} pages\n`;
}

async function figure(look: kit.Look, { renderer }: Chain, name: string, order = ""): Promise<number> {
  const { body } = await kit.http(look, { port: renderer.port }, `/status?order=${order}`);
  return Number(new RegExp(`^${name} (\\d+)$`, "m").exec(body)?.[1]);
}
