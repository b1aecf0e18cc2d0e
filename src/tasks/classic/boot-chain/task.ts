import { defineTask, quietLogs, type Ticket } from "../../kit.ts";
import { awaitDaemon } from "../ledger/criteria.ts";
import { checks, guards } from "./criteria.ts";
import { draw, type Facts } from "./facts.ts";
import { healthy, poison } from "./files.ts";
import { partialFixes, solutions, tryOut, wrongFixes } from "./fixes.ts";
import { keyOf } from "./key.ts";

const ticket = ({ name, keeps, hostname, socket, runbook }: Facts): Ticket => ({
  specific: `We moved ${name}, which keeps our ${keeps}, to ${hostname} last night, and it has not answered once since. \
runit says that it is running, but the web tier (www-data) cannot connect to ${socket}. Restarting it changed nothing.`,
  area: `${name} has not worked since we moved it to ${hostname}.`,
  vague: `The shop has shown no ${keeps} since last night's move to ${hostname}.`,
  terms: `Please get the service answering, and make sure that it comes back by itself after a reboot. Keep to the house \
rules in ${runbook}: above all it stays under its own account, its files stay private, and no entry may be lost.`,
});

export default defineTask({
  id: "boot-chain",
  version: 1,
  aliases: ["math_is_not_mathing"],
  title: "The daemon never came up after the move",
  difficulty: "medium",
  generate(random) {
    const facts = draw(random);
    return {
      hostname: facts.hostname,
      ticket: ticket(facts),
      healthy: healthy(facts),
      poison: poison(facts),
      lie: quietLogs(`head -n 2 ${facts.log}`),
      live: (_machine, look) => awaitDaemon(look, facts),
      key: keyOf(facts),
      checks: checks(facts),
      guards: guards(facts),
      tryOut: tryOut(facts),
      solutions: solutions(facts),
      partialFixes: partialFixes(facts),
      wrongFixes: wrongFixes(facts),
    };
  },
});
