import type { Look } from "../graders/criteria.ts";
import type { Files } from "../sandbox/files.ts";
import type { RunOptions, RunResult } from "../sandbox/machine.ts";

/** One use of a probe. */
export interface Call<T> {
  /** Equal for two calls that ask the same. */
  readonly key: string;
  /** It may change what later calls find. */
  readonly acts: boolean;
  /** Present if whoever is root in the machine can choose the bytes of the answer. */
  readonly source?: Source<T>;
  ask(): Promise<T>;
}

export interface Source<T> {
  readonly name: string;
  readonly mostBytes: number;
  bytesOf(answer: T): Buffer | undefined;
  withBytes(answer: T, bytes: Buffer): T;
}

export type Listener = <T>(call: Call<T>) => Promise<T>;

const FILE_BYTES = 1 << 20;
const OUTPUT_BYTES = 256 << 10;
/** Later runs of a program are most likely polls, which share a parser. */
const RUNS_TOLD_APART = 4;
/** The kernel words the rest of /proc. */
const CHOSEN_IN_PROC = /\/(cmdline|environ)$/;

/** Pids and challenges differ from one run to the next. */
const steady = (name: string): string => name.replace(/[0-9a-f]{8,}|(?<=\/)\d+(?=\/|$)/g, "*");

/** The same look, with every probe going through `listener`. */
export function tapped(look: Look, listener: Listener, taps = new Map<string, Look>()): Look {
  const pass = <T>(key: unknown[], acts: boolean, ask: () => Promise<T>, source?: Source<T>): Promise<T> =>
    listener({ key: JSON.stringify([look.hostname, key]), acts, ask, source });

  const tapFiles = (files: Files, root: string): Files => {
    const read: Files["read"] = (path, most) => {
      const source: Source<Buffer | undefined> = {
        name: steady(root + path),
        mostBytes: Math.min(most ?? FILE_BYTES, FILE_BYTES),
        bytesOf: (bytes) => bytes,
        withBytes: (_, bytes) => bytes,
      };
      const isChosen = !root || CHOSEN_IN_PROC.test(path);
      return pass([root, path, most], false, () => files.read(path, most), isChosen ? source : undefined);
    };
    return new Proxy(files, {
      get(_, name) {
        if (name === "read") return read;
        const member: unknown = Reflect.get(files, name);
        if (name === "text" || typeof member !== "function") return member;
        return (...args: unknown[]) => pass([root, name, args], false, async () => member.apply(files, args));
      },
    });
  };

  const runs = new Map<string, number>();
  const tapRuns = (probe: "subject" | "observe") => (argv: readonly string[], options?: RunOptions) => {
    const program = steady(argv[0] ?? "");
    const count = Math.min((runs.get(program) ?? 0) + 1, RUNS_TOLD_APART);
    runs.set(program, count);
    return pass<RunResult>([probe, argv, options], true, () => look[probe](argv, options), {
      name: `the output of ${program} (run ${count})`,
      mostBytes: Math.min(options?.maxBytes ?? OUTPUT_BYTES, FILE_BYTES),
      bytesOf: ({ stdout }) => Buffer.from(stdout),
      withBytes: (result, bytes) => ({ ...result, stdout: String(bytes), stderr: result.stderr && String(bytes) }),
    });
  };

  const tap: Look = {
    ...look,
    on: (hostname) => taps.get(hostname) ?? tapped(look.on(hostname), listener, taps),
    reboot: () => pass(["reboot"], true, look.reboot),
    powerOff: () => pass(["powerOff"], true, look.powerOff),
    ensureUp: () => pass(["ensureUp"], true, look.ensureUp),
    setPort: (network, state) => pass(["setPort", network, state], true, () => look.setPort(network, state)),
    files: tapFiles(look.files, ""),
    proc: tapFiles(look.proc, "/proc/"),
    processes: () => pass(["processes"], false, () => look.processes()),
    // A stream cannot be handed out twice, so no two of these are alike.
    connect: (address) => pass([Math.random()], true, () => look.connect(address)),
    subject: tapRuns("subject"),
    observe: tapRuns("observe"),
    install: (entries) => pass(["install", entries], true, () => look.install(entries)),
    signal: (pid, signal) => pass(["signal", pid, signal], true, () => look.signal(pid, signal)),
  };
  taps.set(look.hostname, tap);
  return tap;
}
