import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, extname } from "node:path";
import { Command, Option } from "commander";
import { plainJson } from "../eval/plain-text.ts";
import { messageOf } from "../protocol/errors.ts";
import { integer } from "./shared/options.ts";
import { complain } from "./shared/play.ts";
import { unwritable } from "./shared/unwritable.ts";

const FORMATS = ["text", "markdown", "csv", "html", "json"] as const;
type Format = (typeof FORMATS)[number];

const EXTENSIONS: Record<string, Format> = {
  ".txt": "text",
  ".md": "markdown",
  ".csv": "csv",
  ".html": "html",
  ".htm": "html",
  ".json": "json",
};

const DEFAULT_TRANSCRIPTS = 1000;

interface ReportFlags {
  readonly format?: Format;
  readonly out?: string;
  readonly transcripts: number;
}

export const reportCommand = new Command("report")
  .description("show the figures of one run, or compare several")
  .argument("<dir...>", "folders that eval wrote")
  .addOption(
    new Option("--format <format>", "csv has a row for each episode (default: by --out's ending, or text)").choices(
      FORMATS,
    ),
  )
  .option("--out <file>", "write to this file (default: stdout)")
  .option("--transcripts <n>", "the most that an html page holds", integer(0), DEFAULT_TRANSCRIPTS)
  .action((folders: string[], flags: ReportFlags) =>
    report(folders, flags).catch((error: unknown) => complain(messageOf(error))),
  );

async function report(folders: string[], flags: ReportFlags): Promise<void> {
  if (flags.out !== undefined && basename(flags.out) === "run.json" && existsSync(flags.out)) {
    throw new Error(`${flags.out} is a run's own file. Give another --out.`);
  }
  const text = await render(folders, formatOf(flags), flags.transcripts);
  if (flags.out !== undefined) return writeFile(flags.out, text).catch(unwritable("--out", flags.out));
  process.stdout.write(text);
}

function formatOf({ format, out }: ReportFlags): Format {
  const chosen = format ?? (out === undefined ? "text" : EXTENSIONS[extname(out).toLowerCase()]);
  if (chosen) return chosen;
  throw new Error(`${out} does not end in one of ${Object.keys(EXTENSIONS).join(", ")}. Give --format.`);
}

// Imported on use, since every command loads this file.
async function render(folders: string[], format: Format, transcripts: number): Promise<string> {
  const { readRun } = await import("../eval/folder.ts");
  const { MOST_RUNS, reportOn } = await import("../eval/report/report.ts");
  if (folders.length > MOST_RUNS)
    throw new Error(`A report compares at most ${MOST_RUNS} runs, and these are ${folders.length}.`);
  const stored = folders.map(readRun);
  const figures = reportOn(stored);
  switch (format) {
    case "text":
      return (await import("../eval/report/text.ts")).asText(figures);
    case "markdown":
      return (await import("../eval/report/text.ts")).asMarkdown(figures);
    case "csv":
      return (await import("../eval/report/csv.ts")).asCsv(figures, stored);
    case "html":
      return (await import("../eval/report/html/page.ts")).asHtml(figures, stored, transcripts);
    case "json":
      return `${plainJson(figures)}\n`;
  }
}
