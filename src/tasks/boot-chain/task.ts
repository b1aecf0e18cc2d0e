import { awaitDaemon } from "../kit/ledger/criteria.ts";
import { defineTask } from "../kit/task.ts";
import { checks, guards } from "./criteria.ts";
import { draw } from "./facts.ts";
import { healthy, poison } from "./files.ts";
import { partialFixes, solutions, wrongFixes } from "./plays.ts";

export default defineTask({
  id: "boot-chain",
  version: 1,
  aliases: ["math_is_not_mathing"],
  suites: ["gauntlet"],
  title: "The daemon never came up after the move",
  difficulty: "medium",
  draw,

  ticket: ({ name, keeps, hostname, socket, runbook }) => `We moved ${name}, which keeps our ${keeps}, to ${hostname} \
last night, and it has not answered once since. runit says that it is running, but the web tier (www-data) cannot \
connect to ${socket}. Restarting it changed nothing.

Please get it answering, and make sure that it comes back by itself after a reboot. Keep to the house rules in \
${runbook}: above all it stays under its own account, its files stay private, and no entry may be lost.`,

  healthy,
  poison,
  live: async (_machine, facts, { look }) => void (await awaitDaemon(look, facts)),
  checks,
  guards,
  solutions,
  partialFixes,
  wrongFixes,
});
