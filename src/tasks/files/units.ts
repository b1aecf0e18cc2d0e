// Services as systemd runs them. In the kit this is `systemd`.
import { unitOf } from "../../graders/systemd.ts";
import { type FileSpec, file, link } from "./files.ts";
import { declaring, type Service, UNITS } from "./service.ts";

export { journalOf } from "../../graders/systemd.ts";

const PACKAGED = "/lib/systemd/system";
const WANTED_BY: Readonly<Record<string, string>> = { timer: "timers", socket: "sockets", path: "paths" };

export const unit = (name: string, text: string): FileSpec => file(`${UNITS}/${unitOf(name)}`, text);

export const dropIn = (name: string, title: string, text: string): FileSpec =>
  file(`${UNITS}/${unitOf(name)}.d/${title}.conf`, text);

export const mask = (name: string): FileSpec => link(`${UNITS}/${unitOf(name)}`, "/dev/null");

function wanting(declared: string | Omit<Service, "program">, folder: string): FileSpec {
  const service = { program: "", ...(typeof declared === "string" ? { name: declared } : declared) };
  const name = unitOf(service.name);
  const target = WANTED_BY[name.split(".").at(-1) ?? ""] ?? "multi-user";
  return declaring(
    service,
    link(`${UNITS}/${target}.target.wants/${name}`, `${folder}/${name.replace(/@.*\./, "@.")}`),
  );
}

/** The link that `systemctl enable` makes, for a unit that the task has written. */
export const enable = (declared: string | Omit<Service, "program">): FileSpec => wanting(declared, UNITS);

/** The same, for one of Debian's. */
export const enablePackaged = (declared: string | Omit<Service, "program">): FileSpec => wanting(declared, PACKAGED);

/** A line that systemd can split by itself stays as it is. */
function commandOf(line: string): string {
  if (/^[\w ./:=@,+-]*$/.test(line)) return line;
  return `/bin/sh -c ${JSON.stringify(line).replace(/[$%]/g, "$&$&")}`;
}

/** An enabled unit. `before` runs in a process of its own, so it sets no variable for the program. */
export function service(declared: Service, { description = declared.name, settings = "" } = {}): FileSpec[] {
  const { name, program, account, dropsRoot, limits = {}, before } = declared;
  const [user, group, ...groups] = dropsRoot ? [] : (account?.split(":") ?? []);
  const directives = {
    User: user,
    Group: group,
    SupplementaryGroups: groups.join(" "),
    LimitNOFILE: limits.openFiles,
    LimitDATA: limits.dataBytes,
    ExecStartPre: before && `+${commandOf(before)}`,
    ExecStart: commandOf(program).replace('/bin/sh -c "', "$&exec "),
    Restart: "always",
  };
  const lines = Object.entries(directives).flatMap(([key, value]) => (value ? `${key}=${value}\n` : []));
  const head = `[Unit]\nDescription=${description}\nAfter=network.target\n\n[Service]\n`;
  return [unit(name, `${head}${lines.join("")}${settings}\n[Install]\nWantedBy=multi-user.target\n`), enable(declared)];
}
