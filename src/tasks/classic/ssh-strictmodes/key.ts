import type * as kit from "../../kit.ts";
import type { Facts } from "./facts.ts";

const NAMES: Partial<Record<string, string>> = {
  home: "home",
  "ssh-directory": ".ssh",
  "keys-file": "authorized_keys",
};

/** As ls shows it. */
const letters = (mode: number): string =>
  [..."rwxrwxrwx"].map((letter, at) => (mode & (0o400 >> at) ? letter : "-")).join("");

export const keyOf = ({ faults, deployer, colleague }: Facts): kit.Key => ({
  causes: faults.map(({ id, path, mode, owner }) => {
    const isGivenAway = owner.uid !== deployer.uid;
    const shown = `${id === "keys-file" ? "-" : "d"}${letters(mode)}`;
    return {
      component: ["ssh", "sshd", "openssh", deployer.name],
      kind: "permission",
      where: [path, NAMES[id] ?? id],
      signal: isGivenAway ? colleague.name : shown,
      shownBy: `ls -ld ${path}`,
      detail: isGivenAway ? colleague.name : [shown, mode.toString(8), `0${mode.toString(8)}`, "writable", "writeable"],
      why: `${path} ${isGivenAway ? "belongs to another owner" : "has a mode that lets others write"}, so under StrictModes sshd ignores the key of ${deployer.name}.`,
    };
  }),
  affected: [["ssh", "sshd", "pipeline", "deploys"]],
});
