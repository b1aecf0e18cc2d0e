// Each service's clock, as its behaviour shows it.

import { createHmac } from "node:crypto";
import * as kit from "../../kit.ts";
import { demand } from "../../kit.ts";

export const LEEWAY_S = 30;
/** For the rounding to whole seconds. No delay counts against it, since the time is read on both sides of a request. */
const SLACK_S = 1;
const HOUR_S = 3600;

export interface Tier {
  readonly name: string;
  readonly port: number;
  readonly program: string;
}

export interface Login {
  readonly issuer: Tier;
  readonly gate: Tier;
  readonly key: string;
  readonly lifetime: number;
}

const secondsOf = (look: kit.Look): number => Math.floor(look.now() / 1000);

/** Gives a new token for the user, which must be dated now and last as long as ever. */
export async function demandTrueIssuer(look: kit.Look, { issuer, lifetime }: Login, user = kit.challenge()) {
  await kit.serverOf(look, issuer.name, issuer.port, issuer.program);
  const [slack, before] = [SLACK_S * look.slowness, secondsOf(look)];
  const token = (await kit.http(look, { port: issuer.port }, `/token?user=${user}`)).body.trim();
  const [, issued = 0, expires = 0] = token.split(".", 3).map(Number);
  demand(issued >= before - slack && issued <= secondsOf(look) + slack, `${issuer.name} misdates its tokens.`);
  demand(expires - issued === lifetime, "A token does not last as long as it should.");
  return token;
}

/** By tokens of the grader's own, so that the issuer's clock plays no part. */
export async function demandTrueGate(look: kit.Look, login: Login): Promise<void> {
  const { gate, key } = login;
  await kit.serverOf(look, gate.name, gate.port, gate.program);
  const admitsFrom = (from: number, to: number) => {
    const claims = `${kit.challenge()}.${from}.${to}`;
    return admits(look, login, `${claims}.${createHmac("sha256", key).update(claims).digest("hex")}`);
  };
  const [slack, now] = [Math.ceil(SLACK_S * look.slowness), secondsOf(look)];
  demand(await admitsFrom(now + LEEWAY_S - slack, now + HOUR_S), `${gate.name} refuses a valid token.`);
  demand(!(await admitsFrom(now - HOUR_S, now - LEEWAY_S - slack)), `${gate.name} takes an expired token.`);
  // A token may come due on its way, which proves nothing. The next is then dated further ahead.
  for (let lead = 2 * slack; ; lead *= 4) {
    const due = secondsOf(look) + lead;
    if (!(await admitsFrom(due + LEEWAY_S, due + HOUR_S))) return;
    demand(secondsOf(look) + slack >= due, `${gate.name} takes a token from the future.`);
  }
}

export async function admits(look: kit.Look, { gate }: Login, token: string): Promise<boolean> {
  const { body } = await kit.http(look, { port: gate.port }, `/enter?token=${token}`);
  return body === `welcome ${token.split(".", 1)[0]}\n`;
}

/** How many days ahead a web server dates its replies. Undefined if it is down. */
export async function daysAhead(look: kit.Look, name: string, port: number): Promise<number | undefined> {
  const asking = kit.awaitListener(look, name, port).then(() => kit.exchange(look, { port }, "GET / HTTP/1.0\r\n\r\n"));
  const date = /^Date: (.{0,64})/m.exec((await kit.ifUp(asking)) ?? "")?.[1];
  return date === undefined ? undefined : Math.round((Date.parse(date) - look.now()) / 86_400_000);
}
