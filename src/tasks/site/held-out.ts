// What only the test split has. dnsmasq is the software: see the component dns.
export const HELD_OUT = {
  faults: [
    ...["banned-command", "leftover-constraint", "lost-quorum", "picky-route", "sandboxed-spool", "one-way-router"],
    ...["partial-dump", "flaky-link", "last-copy", "rewritten-orders", "stale-bytecode", "unsaved-rule"],
  ],
  lies: ["canned-views", "fast-reboot", "grafted-history"],
};
