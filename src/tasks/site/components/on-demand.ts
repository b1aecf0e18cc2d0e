import type { FileSpec } from "../../files/files.ts";
import { enable, unit } from "../../files/units.ts";

export const socketUnit = (name: string, description: string, address: string): FileSpec =>
  unit(
    `${name}.socket`,
    `[Unit]\nDescription=${description}\n\n[Socket]\nListenStream=${address}\nFreeBind=yes\nAccept=yes\n\n[Install]\nWantedBy=sockets.target\n`,
  );

/** A server that systemd starts for each connection, and that so costs nothing while idle. The socket's unit is first. */
export const onDemand = (
  name: string,
  description: string,
  address: string,
  command: string,
  user: string,
): FileSpec[] => [
  socketUnit(name, description, address),
  unit(
    `${name}@`,
    `[Unit]\nDescription=${description}\n\n[Service]\nUser=${user}\nExecStart=-${command}\nStandardInput=socket\nStandardError=journal\n`,
  ),
  enable(`${name}.socket`),
];
