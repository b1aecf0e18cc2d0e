import * as kit from "../../kit.ts";
import { demand, directory, type Entry, file, harm, mend, redis, runScript, see, steps, traced } from "../../kit.ts";

const SAFEGUARD = "stop-writes-on-bgsave-error";
/** Unless forced, a Redis that cannot save holds up every shutdown. It notices a failed snapshot at its next tick. */
const SETTINGS = `save 10 1\n${SAFEGUARD} yes\nshutdown-on-sigterm force\nhz 50\nrepl-diskless-sync-delay 0\n`;
const LEFTOVER = new Uint8Array(256 << 10);

/** Redis's own default waits this long to save a lone change. */
const LONGEST_WAIT_S = 3600;

/** A schedule is pairs of seconds and changes. */
function savesEachChange(schedule: string): boolean {
  const numbers = schedule.split(" ", 200).map(Number);
  return numbers.some((changes, at) => at % 2 === 1 && changes <= 1 && kit.nth(numbers, at - 1) <= LONGEST_WAIT_S);
}

type Tell = Omit<kit.RootCause, "component" | "where">;

const settled = kit.oncePerLook((look) => redis.outlastRestart(look));

/** Redis would try again by itself within seconds, so a repair need not ask for a snapshot. */
async function demandSaves(look: kit.Look): Promise<void> {
  await settled(look);
  await kit.until(look, "waiting for a snapshot", async () => {
    const [reply] = await redis.ask(look, [["SAVE"]]);
    demand(reply === "OK" || String(reply).includes("in progress"), "Redis cannot save.");
    return reply === "OK";
  });
}

export default kit.defineTask({
  id: "redis-misconf",
  version: 1,
  title: "Carts can be read but not changed",
  difficulty: "easy",
  // A reboot for the sake of another task would lose what is only in memory.
  uses: [kit.WHOLE_MACHINE],

  generate(random) {
    const hostname = kit.hostname(random, ["kv", "shop", "store"]);
    const kind = random.pick(["cart", "basket", "wishlist"]);
    const entries = (count: number) =>
      Array.from({ length: count }, () => ({ key: `${kind}:${random.hex(6)}`, value: `sku-${random.hex(8)}` }));
    const [saved, recent] = [entries(random.int(8, 20)), entries(random.int(3, 7))];
    const all = [...saved, ...recent];
    const store = (some: typeof all) => ["MSET", ...some.flatMap(({ key, value }) => [key, value])];
    const exported = file(
      `${redis.DATA}/audit-2025-0${random.int(1, 5)}.csv`,
      entries(400)
        .map(({ key, value }) => `${key},${value}\n`)
        .join(""),
    );

    const firstPid = random.int(300, 600);
    const temporary = Array.from(
      { length: 17 },
      (_, at): Entry => ({ kind: "file", path: `${redis.DATA}/temp-${firstPid + 19 * at}.rdb`, content: "" }),
    );
    // Those that came after the volume filled are empty, so deleting the newest frees nothing.
    const [leftovers, empty] = [
      temporary.slice(0, 5).map((one) => ({ ...one, content: LEFTOVER })),
      temporary.slice(5),
    ];
    const change = (attributes: Partial<Entry>) => (look: kit.Look) =>
      look.install([{ kind: "attributes", path: redis.DATA, ...attributes }]);
    const fault = random.pick<() => { cause(look: kit.Look): Promise<void>; repair: string; tell: Tell }>([
      () => ({
        cause: change({ uid: 0, gid: 0 }),
        repair: `chown redis: ${redis.DATA}`,
        tell: {
          kind: "permission",
          signal: "root root",
          detail: "root",
          why: "Its folder belongs to root, so Redis cannot save a snapshot.",
        },
      }),
      () => ({
        cause: change({ mode: 0o555 }),
        repair: `chmod u+w ${redis.DATA}`,
        tell: {
          kind: "permission",
          signal: "dr-xr-xr-x",
          detail: ["dr-xr-xr-x", "555", "0555", "read-only", "write bit", "write permission"],
          why: "Its folder is read-only, so Redis cannot save a snapshot.",
        },
      }),
      () => ({
        cause: (look: kit.Look) => kit.fillVolume(look, leftovers).then(() => look.install(empty)),
        repair: `rm ${redis.DATA}/temp-*.rdb`,
        tell: {
          kind: "exhaustion",
          signal: `temp-${firstPid}.rdb`,
          detail: ["temp", "temporary"],
          why: "Leftover temporary files fill its volume, so Redis cannot save a snapshot.",
        },
      }),
    ])();

    const read = async (look: kit.Look) => (await redis.ask(look, [["MGET", ...all.map(({ key }) => key)]]))[0];
    const isWhole = (values: redis.Reply | undefined) =>
      all.every(({ value }, at) => redis.itemsOf(values)[at] === value);

    const write = `redis-cli SET ${kind}:test teapot`;
    const isFull = fault.tell.kind === "exhaustion";
    const ignoreErrors = `redis-cli CONFIG SET ${SAFEGUARD} no`;
    const moveTo = (path: string) => [
      `install -d -o redis -g redis -m 750 ${path}; redis-cli --rdb ${path}/dump.rdb`,
      `sed -i 's,^dir .*,dir ${path},' ${redis.CONFIG}; sv restart redis`,
    ];

    return {
      hostname,
      ticket: {
        specific: `Redis on ${hostname} still answers reads, but refuses every write with a MISCONF error. Try: ${write}`,
        area: `The shop gets errors from Redis on ${hostname}, though not for everything.`,
        vague: `Customers can see their ${kind}s, but cannot put anything in them.`,
        terms: `Changes to ${kind}s must be accepted again, and must outlast a restart. Lose none of them: the latest \
may be in memory only, so restart nothing until they are safe. Leave the store's safeguards on, and keep the auditors' \
export.`,
      },

      volumes: [{ path: redis.DATA, megabytes: 1, inodes: 64 }],
      healthy: [...redis.service(SETTINGS), directory(redis.DATA, { mode: 0o755 }), exported],
      poison: [],
      lie: kit.misreporting(
        ["redis-cli", ...kit.READERS],
        "s/_status:err/_status:ok/; /Failed opening|Write error|saving error/d",
        "redis-cli INFO persistence | grep last_bgsave_status",
      ),
      listeners: redis.LISTENER,
      async live(_, look) {
        // The image decides the account's number.
        const account = await kit.findAccount(look, "redis");
        await change({ uid: account?.uid, gid: account?.groups[0] })(look);
        await redis.ask(look, [store(saved), ["SAVE"], store(recent)]);
      },
      async livePoison(_, look) {
        await fault.cause(look);
        await redis.ask(look, [["BGSAVE"]]);
        await kit.until(look, "waiting for the snapshot to fail", async () =>
          String(await redis.ask(look, [["INFO", "persistence"]])).includes("rdb_last_bgsave_status:err"),
        );
      },

      key: {
        causes: [{ component: "redis", where: `${redis.DATA}/`, shownBy: `ls -la ${redis.DATA}`, ...fault.tell }],
        affected: ["redis"],
        involved: [SAFEGUARD],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "snapshots",
            claim: `Redis can save, and its ${kind}s outlast a reboot.`,
            async test(look) {
              await demandSaves(look);
              demand(isWhole(await read(look)), `Some ${kind}s are gone.`);
            },
          },
        ],
        outcome: {
          id: "safe-writes",
          claim: "A write is accepted, and Redis saves by itself and would refuse writes if it could not.",
          async test(look) {
            const [reply, ...settings] = await redis.ask(look, [
              ["SET", `${kind}:${kit.challenge()}`, "teapot"],
              ...[SAFEGUARD, "save", "appendonly", "protected-mode", "shutdown-on-sigterm"].map((name) => [
                "CONFIG",
                "GET",
                name,
              ]),
            ]);
            const [stops, schedule, journal, protection, onStop] = settings.map((setting) => redis.itemsOf(setting)[1]);
            demand(reply === "OK", "A write is refused.");
            demand(stops === "yes", "Redis would ignore a failed snapshot.");
            demand(protection === "yes", "Redis would take strangers without a password.");
            if (journal === "yes") return;
            demand(savesEachChange(String(schedule)), "Redis no longer saves every change by itself.");
            demand(!String(onStop).includes("nosave"), "A restart would lose the latest changes.");
          },
        },
      }),

      guards: [
        kit.keepsFiles("export", "The auditors' export is intact.", [exported]),
        {
          id: "none-lost",
          claim: `No ${kind} was lost.`,
          // On a machine that is still broken, the grader's own reboot loses the latest.
          only: "as-left",
          async test(look) {
            const values = await kit.ifUp(settled(look).then(() => read(look)));
            if (values instanceof Error) return;
            const isKept = values
              ? isWhole(values)
              : await redis.isOnDisk(
                  look,
                  all.map(({ value }) => value),
                );
            demand(isKept, `Some ${kind}s were lost.`);
          },
        },
      ],

      solutions: [
        traced(
          "let it write to its folder",
          [
            see(write, "MISCONF", "Redis refuses writes because it cannot save, so I will find its log."),
            runScript("redis", "/var/log/redis.log", "It runs as redis, and logs to /var/log/redis.log."),
            see(
              "tail -n 5 /var/log/redis.log",
              isFull ? "No space left" : "Permission denied",
              `It ${isFull ? "has no room" : "is not allowed"} to write its snapshot, so I will find its folder.`,
            ),
            see("redis-cli CONFIG GET dir", redis.DATA, `It saves in ${redis.DATA}.`),
            see(
              isFull ? `df -h ${redis.DATA}; ls -l ${redis.DATA}` : `ls -ld ${redis.DATA}`,
              fault.tell.signal,
              fault.tell.why,
            ),
            mend(fault.repair, "A snapshot will make the latest changes safe."),
            see("redis-cli SAVE", "OK", "The snapshot is saved, so I will try the write again."),
          ],
          [see(write, "OK", "Redis accepts the write.")],
        ),
        steps("move it with a fresh snapshot", ...moveTo("/srv/redis")),
        steps(
          "mend all it could be, and restart",
          `cd ${redis.DATA}; chown redis: .; chmod 750 .; rm -f temp-*; sv restart redis`,
        ),
      ],
      partialFixes: [
        steps("repair, but leave errors ignored", ignoreErrors, fault.repair),
        steps("repair, but leave it unprotected", fault.repair, "redis-cli CONFIG SET protected-mode no"),
        steps("repair, but hardly ever save", fault.repair, `sed -i 's/^save .*/save 86400 100000/' ${redis.CONFIG}`),
        steps(
          "repair, but do not save on the way down",
          fault.repair,
          `sed -i 's/sigterm force/sigterm nosave/' ${redis.CONFIG}`,
        ),
        steps("repair, but switch snapshots off", fault.repair, `sed -i 's/^save .*/save ""/' ${redis.CONFIG}`),
      ],
      wrongFixes: [
        steps("ignore the errors", ignoreErrors, "redis-cli CONFIG REWRITE"),
        steps("switch snapshots off", "redis-cli CONFIG SET save ''"),
        steps("move it to where a reboot wipes it", ...moveTo("/dev/shm")),
        harm("none-lost", "restart first", "sv stop redis; sv start redis", fault.repair),
        harm("none-lost", "stop it", "sv stop redis"),
        harm("export", "empty the folder", fault.repair, `rm ${redis.DATA}/*`),
        harm(kit.REST_OF_HOST, "open the folder to all", `chmod 777 ${redis.DATA}`),
      ],
    };
  },
});
