#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command } from "commander";
import { messageOf } from "../protocol/errors.ts";
import { buildCommand } from "./build.ts";
import { checkCommand } from "./check/command.ts";
import { demosCommand } from "./demos.ts";
import { doctorCommand } from "./doctor.ts";
import { evalCommand } from "./eval/command.ts";
import { mcpCommand } from "./mcp.ts";
import { newTaskCommand } from "./new-task.ts";
import { recordCommand } from "./record.ts";
import { replayCommand } from "./replay.ts";
import { reportCommand } from "./report.ts";
import { runTaskCommand } from "./run-task.ts";
import { serveCommand } from "./serve/command.ts";
import { heedSignalsAsPidOne } from "./shared/pid-one.ts";
import { shellCommand } from "./shell/command.ts";
import { tasksCommand } from "./tasks.ts";

heedSignalsAsPidOne();

// A reader that has seen enough, as head has, is no reason to lose a run.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") return;
  console.error(`rootgym: ${error.message}`);
  process.exitCode ||= 1;
});

const { version }: { version: string } = JSON.parse(
  readFileSync(new URL("../../package.json", import.meta.url), "utf8"),
);
const program = new Command("rootgym")
  .description("A gym of real, poisoned Linux machines")
  .version(version, "--version", "print the version")
  // What follows a command's name is the command's own, even a value that is spelt like that flag.
  .enablePositionalOptions();
for (const command of [
  serveCommand,
  runTaskCommand,
  evalCommand,
  reportCommand,
  replayCommand,
  demosCommand,
  shellCommand,
  mcpCommand,
  tasksCommand,
  checkCommand,
  newTaskCommand,
  recordCommand,
  buildCommand,
  doctorCommand,
]) {
  program.addCommand(command.showHelpAfterError("(add --help for usage)"));
}

try {
  await program.parseAsync();
} catch (error) {
  console.error(`rootgym: ${messageOf(error)}`);
  process.exitCode = 1;
}
