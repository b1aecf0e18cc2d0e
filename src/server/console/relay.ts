// The program that runs under node-pty. It joins its terminal to the server's socket: output comes down as it is, and
// keys and sizes go up as lines of JSON.
import { createWriteStream } from "node:fs";
import { connect } from "node:net";
import type { TerminalSize } from "../../sandbox/tunnel.ts";

export type RelayMessage = { readonly keys: string } | { readonly size: TerminalSize };

const { stdin, stdout } = process;
const server = connect(process.argv[2] ?? "");
const tell = (message: RelayMessage): unknown => server.write(`${JSON.stringify(message)}\n`);
const tellSize = (): unknown => tell({ size: { rows: stdout.rows, columns: stdout.columns } });

tellSize();
stdout.on("resize", tellSize);
stdin.on("data", (keys: Buffer) => tell({ keys: keys.toString("base64") }));
server.on("error", () => process.exit(1));
// Writes to stdout block, and a Ctrl-C has to get through while the output is held up.
server.pipe(createWriteStream("", { fd: stdout.fd, autoClose: false })).on("finish", () => process.exit(0));
