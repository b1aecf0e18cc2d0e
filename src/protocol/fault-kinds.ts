// What the console's form needs to know of a diagnosis, apart from the schemas, which its page does not load.

/** The kinds of fault that an answer chooses from. They speak of Linux at large, and of no task. */
export const FAULT_KINDS = {
  setting: "a wrong, stale or overriding value in a config file or the environment",
  permission: "the wrong owner, mode or access rule, or a locked account",
  credential: "a wrong or expired password, key or certificate",
  limit: "a cap that is set too low",
  exhaustion: "space, inodes, addresses or another supply is used up",
  lock: "something holds a lock or a port that another needs",
  network: "a firewall rule, a route or name resolution",
  data: "stored data or state is bad",
  package: "a package is broken, half installed or of the wrong version",
  tampering: "a program or library is replaced, shadowed or wrapped",
  overload: "load that feeds on itself, or work that costs too much",
  bug: "a flaw in a program or a script",
} as const;

export const ANSWER_PATH = "/root/answer.json";

export const MOST_ITEMS = 20;
