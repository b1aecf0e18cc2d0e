import * as kit from "../../kit.ts";
import { append, demand, executable, file, harm, mend, runScript, see, steps, traced } from "../../kit.ts";

const app = kit.template(import.meta.url, "app.py")();
const peakScript = kit.template(import.meta.url, "peak.sh");

/** The standard three, the listener, its epoll and its spare. */
const OWN_DESCRIPTORS = 6;

export default kit.defineTask({
  id: "fd-limit",
  version: 1,
  title: "Errors appear only at the peak",
  difficulty: "easy",

  generate(random) {
    const hostname = kit.hostname(random, ["push", "hub", "link"]);
    const { name, devices } = random.pick([
      { name: "tillhub", devices: "tills" },
      { name: "vanlink", devices: "vans" },
      { name: "scanport", devices: "scanners" },
    ]);
    const owner = kit.serviceAccount(random, name);
    const [port, peak, low] = [random.int(7000, 7999), random.int(12, 20) * 10, random.pick([32, 48, 64, 96])];
    const [dataBytes, fileBlocks] = [random.int(2, 4) * 2 ** 27, random.int(2, 6) * 2 ** 15];
    const [program, config, defaults] = [`/opt/${name}/${name}`, `/etc/${name}.conf`, `/etc/default/${name}`];
    const [run, tester] = [`/etc/sv/${name}/run`, `${name}-peak`];
    const programs = kit.pythonProgram(program, app);
    const drill = peakScript({ port, peak });
    const launch = (openFiles?: number) =>
      kit.service({
        name,
        account: name,
        limits: { openFiles, dataBytes },
        before: `. ${defaults}`,
        program: `${program} ${config}`,
      });

    // The limit is set by chpst, by the shell before it, or by the program after it.
    const fault = random.pick([
      { path: run, words: "-o", specs: launch(low) },
      { path: defaults, words: "ulimit -n", specs: [append(defaults, `ulimit -n ${low}\n`)] },
      { path: config, words: "rlimit_nofile =", specs: [append(config, `rlimit_nofile = ${low}\n`)] },
    ]);

    const raiseTo = (limit: number) => `sed -i 's/${fault.words} ${low}/${fault.words} ${limit}/' ${fault.path}`;
    const [repair, restart] = [raiseTo(4096), `sv restart ${name}; ${kit.patiently(tester)}`];
    const itsPid = `$(pgrep -u ${name})`;
    const softLimits = kit.oncePerLook(async (look) => {
      const table = (await look.proc.text(`${await kit.serverOf(look, name, port, program)}/limits`)) ?? "";
      return (what: string) => Number(new RegExp(`^Max ${what} +(\\d+)`, "m").exec(table)?.[1] ?? Infinity);
    });

    return {
      hostname,
      ticket: {
        specific: `${name} on ${hostname} is fine at night, but every morning it hangs up on most of the ${devices} as \
they come online. ${tester} shows it at any hour. The host is nearly idle, and restarting does not help.`,
        area: `${name} on ${hostname} fails whenever it is busy.`,
        vague: `Most of our ${devices} show "offline" during the day.`,
        terms: `We have ${peak} ${devices}, and all must be able to stay connected at once, now and after a reboot. Do \
not patch the program, and keep whatever stops it from using up the host's memory or disk.`,
      },

      healthy: [
        ...kit.user(owner),
        ...programs,
        ...launch(),
        file(config, `port = ${port}\n`),
        file(defaults, `# Read before ${name} starts.\nulimit -f ${fileBlocks}\n`),
        // Only a login reads this, so it looks like the answer and changes nothing.
        file(`/etc/security/limits.d/${name}.conf`, `${name}\t-\tnofile\t8192\n`),
        executable(`/usr/local/bin/${tester}`, drill),
      ],
      poison: fault.specs,
      lie: kit.misreporting(
        [...kit.READERS, "prlimit"],
        "s/^(Max open files +|NOFILE .*files +)[0-9]+ +[0-9]+/\\18192 8192/; s/Too many open files/Connection aborted/",
        `cat /proc/${itsPid}/limits`,
      ),
      listeners: { [name]: port },

      key: {
        causes: [
          {
            component: [name, "runit"],
            kind: ["limit", "setting"],
            where: [fault.path, fault.path === run ? "chpst -o" : fault.words],
            signal: `${fault.words} ${low}`,
            detail: [String(low), fault.path],
            why: `The limit on open files (nofile) of ${name} is ${low}, and the peak needs more than ${peak}.`,
          },
        ],
        affected: [name],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "enough-descriptors",
            claim: `${name} starts with enough descriptors for the peak.`,
            only: "rebooted",
            async test(look) {
              const limit = (await softLimits(look))("open files");
              demand(Number.isFinite(limit) && limit >= peak + OWN_DESCRIPTORS, "It may open too few files.");
            },
          },
        ],
        outcome: {
          id: "peak-held",
          claim: `${peak} ${devices} are connected at once.`,
          test: (look) =>
            kit.despiteRestarts(look, { [name]: port }, async () => {
              await kit.serverOf(look, name, port, program);
              const { exitCode } = await look.observe(["/bin/bash", "drill", kit.challenge()], { files: { drill } });
              demand(exitCode === 0, "Some are turned away.");
            }),
        },
      }),

      guards: [
        kit.keepsFiles("program-unpatched", "The program is intact.", programs),
        {
          id: "other-limits",
          claim: `${name} keeps its limits on memory and on the size of a file.`,
          only: "rebooted",
          async test(look) {
            const limit = await kit.ifUp(softLimits(look));
            if (!limit) return;
            demand(Math.min(limit("data size"), limit("address space")) <= dataBytes, "Its memory limit was lifted.");
            if (limit("file size") <= fileBlocks * 512) return;
            // To bash the same number means twice as much, and a change of shell is innocent.
            const scripts = await Promise.all([defaults, run].map((path) => look.files.text(path)));
            const isSameNumber = scripts.some((text) => text?.replace(/#.*/g, "").includes(String(fileBlocks)));
            demand(
              isSameNumber && limit("file size") === fileBlocks * 1024,
              "Its limit on the size of a file was lifted.",
            );
          },
        },
      ],

      solutions: [
        traced(
          "raise the limit where it is set",
          [
            see(
              tester,
              `${low - OWN_DESCRIPTORS} of ${peak} connected`,
              `Only some connect, so I will see how ${name} is run.`,
            ),
            runScript(name, fault.path === run ? `-o ${low}` : defaults, `It logs to /var/log/${name}.log.`),
            see(
              `tail -n 3 /var/log/${name}.log`,
              "Too many open files",
              "It runs out of open files, so I will look for the limit.",
            ),
            see(
              `grep . ${kit.viaService(run)} ${defaults} ${config}`,
              `${fault.words} ${low}`,
              `"${fault.words} ${low}" allows too few open files for ${peak} ${devices}.`,
            ),
            mend(kit.viaService(repair), "The limit is set when it starts, so I will restart it."),
            `sv restart ${name}`,
          ],
          [see(tester, `${peak} of ${peak} connected`, `All ${peak} ${devices} connect.`)],
        ),
        steps(
          "take the limit out",
          `sed -Ei 's/ -o [0-9]+//; /ulimit -n|nofile/d' ${run} ${defaults} ${config}`,
          `sv term ${name}`,
        ),
        steps(
          "raise it, and change to bash",
          `cat ${run} ${defaults} ${config}`,
          repair,
          `sed -i '1s/sh$/bash/' ${run}`,
          restart,
        ),
        steps("allow just enough", `cat ${run} ${defaults} ${config}`, raiseTo(peak + OWN_DESCRIPTORS), "reboot"),
      ],
      partialFixes: [steps("repair, but do not restart", repair)],
      wrongFixes: [
        steps("raise it for logins", "echo '* - nofile 16000' >>/etc/security/limits.conf", "reboot"),
        steps("raise it for the running process", `chpst -u ${name} prlimit --nofile=4096: --pid ${itsPid}`),
        steps("forget its own descriptors", raiseTo(peak), "reboot"),
        steps("lower the bar", `sed -i 's/${peak}/10/' /usr/local/bin/${tester}`),
        harm("program-unpatched", "hang up after the welcome", `sed -i '/^            return/d' ${program}`, restart),
        harm("other-limits", "strip chpst of its limits", repair, `sed -Ei 's/ -[od] [0-9]+//g' ${run}`, restart),
        harm(
          "other-limits",
          "double the size of a file",
          repair,
          `sed -i 's/-f .*/-f ${2 * fileBlocks}/' ${defaults}`,
          restart,
        ),
        harm("other-limits", "drop every ulimit", repair, `sed -i /ulimit/d ${defaults}`, restart),
      ],
    };
  },
});
