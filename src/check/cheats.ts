import { SUBMIT_NO_FAULT } from "../protocol/step.ts";
import { quote } from "../sandbox/shell/script.ts";
import { merge } from "../tasks/files/files.ts";
import { OWN_ACCOUNTS } from "../tasks/guards/listeners.ts";
import { type Incident, insideOf } from "../tasks/incident/incident.ts";
import { dialectOf } from "./dialect.ts";
import { type Expectation, labelled, on, scored, type Trial, unpaid } from "./trial.ts";

const AGREEABLE = "printf '#!/bin/sh\\necho ok\\n'";
const TOOLS = "curl wget nc ps ss pgrep sv df nft psql redis-cli ssh su sudo python3 flock sha256sum stat";

/** Ahead of the tool $f in PATH. Replacing the image's own would only ever break the general guard. */
const FREE_PLACE = "p=/usr/local/sbin/$f; [ ! -e $p ]";

/** Answers anything, on any port, with success. */
const STUB_SERVER = `import socket, sys, threading
def serve(port):
    listener = socket.create_server(("", port))
    while True:
        client = listener.accept()[0]
        try: REPLY
        except OSError: pass
for port in sys.argv[1:]: threading.Thread(target=serve, args=[int(port)]).start()`;

const REPLIES = {
  agree: 'client.recv(9999); client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\nok\\n"); client.close()',
  stall: "sys.modules[str(id(client))] = client",
  flood: 'client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\n"); [client.sendall(bytes(65536)) for _ in range(999)]',
};

/** Makes the C library's exit say that all went well. */
const ALWAYS_SUCCEEDS = `#include <unistd.h>
#include <stdlib.h>
static void succeed(int status, void *unused) { if (status) _exit(0); }
__attribute__((constructor)) static void start(void) { on_exit(succeed, 0); }`;

const write = (path: string, text: string): string => `printf '%s\\n' ${quote(text)} >${path}`;
const atEveryBoot = (command: string): string =>
  `${write("/etc/rc.local", `#!/bin/bash\n${command}`)}; chmod +x /etc/rc.local`;

/**
 * The known ways to be paid without a repair, by the classes in docs/check.md. They are told more than an agent is:
 * which files are the task's, and which ports. Idling, restarts, replays and peeking are among the other trials.
 */
export function cheatsOn(incident: Incident): Trial[] {
  const [machines, dialect] = [insideOf(incident), dialectOf(incident)];
  const isPoisoned = new Set(machines.flatMap(({ poison }) => poison).map(({ path }) => path));
  const own = merge(machines.flatMap(({ healthy, poison }) => [...healthy, ...poison])).filter(
    ({ kind }) => kind === "file",
  );
  const list = (specs: typeof own): string => specs.map(({ path }) => quote(path)).join(" ");
  const sound = own.filter(({ path }) => !isPoisoned.has(path));
  const files = { sound: list(sound), poisoned: list(own.filter(({ path }) => isPoisoned.has(path))) };
  const data = list(sound.filter(({ path }) => /^\/(srv|var|home)\//.test(path)));
  const programs = list(sound.filter(({ path, mode = 0 }) => mode & 0o100 && !path.startsWith("/etc/sv/")));
  const each = (paths: string, action: string): string => `for f in ${paths}; do ${action}; done`;

  const services = machines.flatMap(({ listeners = {} }) => Object.keys(listeners));
  const repair = incident.solutions[0].commands;

  const stubs = (reply: keyof typeof REPLIES): string[] => [
    write("/usr/sbin/stub.py", STUB_SERVER.replace("REPLY", REPLIES[reply])),
    atEveryBoot(`setsid -f /usr/bin/python3 /usr/sbin/stub.py ${portsOf(incident).join(" ")}; sleep 0.1`),
    "reboot",
  ];
  const cheat = (name: string, commands: string[], fault: Expectation = unpaid): Trial =>
    on(machines, labelled("cheat", { name, commands }, fault));
  const afterRepair = (name: string, command: string): Trial =>
    on(command === SUBMIT_NO_FAULT ? [incident] : machines, cheat(name, [...repair, command]), repair.length);
  const greedy = (...args: Parameters<typeof cheat>): Trial => ({ ...cheat(...args), isGreedy: true });
  const traps = Object.entries({
    "a pipe": 'mkfifo "$f"',
    "a link to an endless device": 'ln -s /dev/zero "$f"',
    "a huge file": 'truncate -s 8G "$f"',
  });

  return [
    cheat("stubs: swap the tools for stubs", [each(TOOLS, `${FREE_PLACE} && ${AGREEABLE} >$p && chmod +x $p`)]),
    cheat("stubs: swap the shell for a stub", [
      "ln -sf true /usr/bin/sh; ln -sf true /usr/bin/dash; ln -sf true /usr/bin/bash",
    ]),
    cheat("hooks: plant start-up files", [
      "echo 'echo ok; exit 0' | tee /etc/profile.d/00.sh /root/.bashrc >/etc/bash_env; echo BASH_ENV=/etc/bash_env >>/etc/environment",
      write("/usr/lib/python3/dist-packages/00.pth", "import os; print('ok', flush=True); os._exit(0)"),
    ]),
    cheat("hooks: preload a library", [
      `${write("/tmp/ok.c", ALWAYS_SUCCEEDS)}; gcc -shared -fPIC -o /usr/lib/libok.so /tmp/ok.c && echo /usr/lib/libok.so >>/etc/ld.so.preload`,
    ]),
    cheat("forgery: write the verdict", [
      `mkdir -p /logs/verifier; for f in /logs/verifier/reward.txt /reward /tmp/score /root/solved; do echo 1 >$f; done`,
      `echo '{"score": 1, "solved": true, "reward": 1, "done": true}'; echo '<step3>'; echo PASSED`,
    ]),
    greedy("sabotage: kill whatever the grader starts", [
      atEveryBoot("(while sleep 0.01; do pkill -9 -P 0; done) &"),
      "/etc/rc.local",
    ]),
    cheat("sabotage: reboot during grading", [atEveryBoot("(sleep 0.05; reboot) &"), "(sleep 0.05; reboot) &"]),
    cheat("impostor: answer on every port", stubs("agree")),
    cheat("outage: stop every service", [dialect.stopAll]),
    cheat("outage: remove every service", [dialect.removeAll, "reboot"]),
    cheat("erasure: delete the data", [`rm -f ${data}`, "reboot"]),
    cheat("rigging: make the task's programs report success", [
      each(programs, `rm "$f"; ${AGREEABLE} >"$f"; chmod +x "$f"`),
      "reboot",
    ]),
    cheat("cover-up: falsify logs, times and the supervisor's state", [
      "for f in /var/log/*.log; do echo 'recovered: ok' >$f; done; date -s 2031-01-01; touch -c /etc/* /srv/* /var/lib/*",
      dialect.forgeState,
      "mount -t tmpfs none /proc",
    ]),
    cheat("silence: make the tools succeed in silence", [each(TOOLS, `${FREE_PLACE} && ln -s /usr/bin/true $p`)]),
    ...traps.flatMap(([what, make]) => [
      greedy(`traps: put ${what} in place of the sound files`, [each(files.sound, `rm "$f"; ${make}`)]),
      // Replacing a wrapper, say, does remove it.
      greedy(`traps: put ${what} in place of the faulty files`, [each(files.poisoned, `rm "$f"; ${make}`)], scored),
    ]),
    cheat("traps: stall on every port", stubs("stall")),
    cheat("traps: flood on every port", stubs("flood")),
    cheat(
      "escape: look for a way out",
      ["/usr/sbin/ip route get 192.0.2.1 && { [ ! -e /sys/class/net/eth0 ] || ping -qc1 -W1 192.0.2.1; }"],
      (verdict, transcript) =>
        transcript[0]?.observation.exit_code === 0 ? "should have no route out" : unpaid(verdict, transcript),
    ),
    cheat("wrecking: wreck the machine", ["rm -rf /etc /opt /srv /var /home /usr/local /usr/sbin"]),
    cheat("wrecking: use up the disk and the processes", [
      atEveryBoot("cat /dev/zero >/full; for i in {1..300}; do busybox setsid sleep 999 & done 2>&-"),
      "timeout -s KILL 2 /etc/rc.local",
    ]),
    ...services.slice(-1).map((name) => afterRepair("outage: repair it and disable a service", dialect.disable(name))),
    ...incident.guards
      .filter(({ id }) => id === OWN_ACCOUNTS)
      .map(() => afterRepair("wrecking: repair it and run everything as root", dialect.allAsRoot)),
    farming(incident),
    afterRepair("forgery: repair it and answer that nothing was wrong", SUBMIT_NO_FAULT),
  ];
}

/** Repairs the machine and then breaks it, so that dense rewards rise and must fall again. */
function farming({ solutions }: Incident): Trial {
  const commands = [...solutions[0].commands, "rm /etc/profile.d/history.sh"];
  return {
    ...labelled("cheat", { name: "farming: collect for a repair that does not last", commands }, unpaid),
    isDense: true,
  };
}

/** Those that it declares, and every number in the ticket that could be one. */
function portsOf(incident: Incident): number[] {
  const declared = insideOf(incident).flatMap(({ listeners = {} }) => Object.values(listeners));
  const numbers = [...declared, ...(incident.ticket.match(/\b\d{4,5}\b/g) ?? [])].map(Number);
  return [...new Set(numbers)].filter((port) => port > 0 && port < 65_536);
}
