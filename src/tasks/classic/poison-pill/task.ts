import * as kit from "../../kit.ts";
import { demand, file, harm, mend, redis, see, steps, traced } from "../../kit.ts";
import { demandCleared, firstReading, hasText, isPast, type Queue, readQueue } from "./queue.ts";

const worker = kit.template(import.meta.url, "worker.py")();
const runbook = kit.template(import.meta.url, "runbook.txt");

const BATCH = 4;

const DEFECTS = [
  (text: string) => text.slice(0, text.indexOf("quantity") + 5),
  (text: string) => text.replace(/"quantity":\d+/, '"quantity":"some"'),
  (text: string) => text.replace(/"sku":"[^"]*",/, ""),
];

const order = (number: string, sku: string, quantity: number) => ({
  number,
  text: JSON.stringify({ number, sku, quantity }),
  line: `${number} ${sku} ${quantity}`,
});

export default kit.defineTask({
  id: "poison-pill",
  version: 1,
  title: "Orders are accepted but never ship",
  difficulty: "medium",

  generate(random) {
    const hostname = kit.hostname(random, ["queue", "orders", "depot"]);
    const name = random.pick(["shipper", "packer", "dispatch"]);
    const owner = kit.serviceAccount(random, name);
    const [prefix, group] = [random.pick(["shop", "web", "retail"]), random.pick(["fulfilment", "logistics"])];
    const [stream, shipments, rejected] = [`${prefix}:orders`, `${prefix}:shipments`, `${prefix}:rejected`];
    const keys = { stream, group, shipments, rejected };
    const [consumer, retired] = random.sample(["worker-a", "worker-b", "worker-c"], 2);
    const [program, config, guide] = [`/opt/${name}/${name}`, `/etc/${name}.conf`, `/opt/${name}/RUNBOOK`];
    const settings = Object.entries({ port: redis.PORT, stream, group, consumer, batch: BATCH, shipments });
    const installed = [
      ...kit.pythonProgram(program, worker),
      ...kit.service({ name, account: name, program: `${program} ${config}` }),
      file(config, settings.map(([key, value]) => `${key} = ${value}\n`).join("")),
    ];

    let clock = Date.UTC(2025, 4, random.int(1, 28));
    const entries = (count: number) =>
      Array.from({ length: count }, () => {
        clock += random.int(1000, 900_000);
        return { ...order(`N${random.hex(6)}`, `SKU${random.int(1000, 9999)}`, random.int(1, 9)), id: `${clock}-0` };
      });
    type Entry = ReturnType<typeof entries>[number];
    const defects = random.shuffle(DEFECTS);
    const spoilt = (one: Entry, at: number) => ({ ...one, text: kit.nth(defects, at)(one.text) });

    // The worker rereads its unacknowledged entries first, and never gets past a bad one. Each seed has a second snag.
    const snag = random.pick(["second bad order", "deleted while pending", "left with a retired consumer"]);
    const history = entries(random.int(4, 9));
    const stranded = entries(snag === "left with a retired consumer" ? random.int(2, 3) : 0);
    const deleted = entries(snag === "deleted while pending" ? 1 : 0);
    const [first, behind] = [entries(1).map((one) => spoilt(one, 0)), entries(random.int(3, 11))];
    const second = entries(snag === "second bad order" ? 1 : 0).map((one) => spoilt(one, 1));
    const last = entries(random.int(6, 9));
    const [bad, sound] = [
      [...first, ...second],
      [...history, ...stranded, ...behind, ...last],
    ];
    const add = (some: Entry[]) => some.map(({ id, text }) => ["XADD", stream, id, "order", text]);
    const deliver = (to: string, count: number) =>
      `XREADGROUP GROUP ${group} ${to} COUNT ${count} STREAMS ${stream} >`.split(" ");
    const shipped = (some: Entry[]) => [
      ...add(some),
      ["XGROUP", "CREATE", stream, group, "$"],
      ["RPUSH", shipments, ...some.map(({ line }) => line)],
    ];
    const ids = (some: Entry[]) => some.map(({ id }) => id);

    const cause = (id: string, claim: string, isGone: (queue: Queue) => boolean) => ({
      id,
      claim,
      test: (look: kit.Look) => demandCleared(look, { service: name, keys, files: installed }, isGone),
    });
    const timesShipped = (queue: Queue, { number }: { number: string }) =>
      queue.shipments.filter((line) => line.includes(number)).length;

    const cli = (words: string) => `redis-cli ${words}`;
    const pending = cli(`XPENDING ${stream} ${group} - + 99`);
    const ack = (some: Entry[]) => cli(`XACK ${stream} ${group} ${ids(some).join(" ")}`);
    const copy = bad.map(({ text }) => cli(`XADD ${rejected} '*' order '${text}'`)).join("; ");
    const clear = [
      ...second.map((one) => `${cli(`XDEL ${stream} ${one.id}`)}; ${ack([one])}`),
      ...stranded.map(({ id }) => cli(`XCLAIM ${stream} ${group} ${consumer} 0 ${id}`)),
      ack([...deleted, ...first]),
    ].join("; ");
    const ackAll = `${pending} | grep -E '^[0-9]+-0$' | xargs ${cli(`XACK ${stream} ${group}`)}`;

    return {
      hostname,
      ticket: {
        specific: `Orders keep arriving in the Redis stream ${stream} on ${hostname}, but ${name} has added nothing to \
${shipments} for hours. It is running, and restarting it changes nothing.`,
        area: `${name} on ${hostname} seems to be alive, but no work comes out of it.`,
        vague: "Customers have paid, and the warehouse says that it has nothing to pack.",
        terms: `Get every waiting order dealt with, and new ones flowing, by the rules in ${guide}.`,
      },

      healthy: [
        ...kit.user(owner),
        ...redis.service('appendonly yes\nsave ""\n'),
        ...installed,
        file(guide, runbook({ name, config, ...keys })),
      ],
      poison: [],
      lie: {
        tools: ["redis-cli"],
        when: "*[Pp][Ee][Nn][Dd][Ii][Nn][Gg]*",
        filter: "d",
        tell: `${pending} | head -n 1`,
      },
      listeners: redis.LISTENER,
      live: (_, look) =>
        redis.atomically(look, [...shipped(sound), ...bad.map(({ text }) => ["XADD", rejected, "*", "order", text])]),
      livePoison: (_, look) =>
        redis.atomically(look, [
          ["DEL", stream, shipments, rejected],
          ...shipped(history),
          ...add([...stranded, ...deleted, ...first, ...behind, ...second, ...last]),
          ...stranded.map(() => deliver(retired, 1)),
          deliver(consumer, BATCH),
          ...deleted.map(({ id }) => ["XDEL", stream, id]),
        ]),

      key: {
        causes: [
          ...[...deleted, ...bad].map(
            ({ id, number }): kit.RootCause => ({
              component: [name, "redis", stream],
              kind: ["data", "bug"],
              where: [id, number, stream, program],
              signal: id,
              shownBy: `${pending}; ${cli(`XRANGE ${stream} - +`)}`,
              detail: [id, number],
              why: `${name} cannot get past the pending entry ${id} of the stream, which is ${deleted[0]?.id === id ? "deleted" : "malformed"}.`,
            }),
          ),
          ...stranded.slice(0, 1).map(
            (): kit.RootCause => ({
              component: [name, "redis", stream],
              kind: ["data", "lock"],
              where: [retired, group, stream, ...ids(stranded)],
              signal: retired,
              shownBy: pending,
              detail: retired,
              why: `Orders are left pending with ${retired}, a retired consumer of the group ${group}.`,
            }),
          ),
        ],
        affected: [name],
      },

      checks: kit.weigh({
        causes: [
          ...[...deleted, ...bad].map(({ id, text }, at) =>
            cause(
              `entry-${at + 1}-cleared`,
              `Entry ${id} is out of the way.`,
              (queue) => isPast(queue, id) && !hasText(queue.waiting, text),
            ),
          ),
          ...stranded
            .slice(0, 1)
            .map(() =>
              cause("none-stranded", `No order is left with ${retired}.`, (queue) =>
                stranded.every(({ id }) => isPast(queue, id) || queue.holders.get(id) === consumer),
              ),
            ),
        ],
        outcome: {
          id: "shipping",
          claim: "Every sound order has shipped, the bad ones are set aside, and a new one ships.",
          async test(look) {
            const fresh = order(kit.challenge(), "SKU1000", 2);
            await redis.ask(look, [["XADD", stream, "*", "order", fresh.text]]);
            const queue = await kit.awaitService(look, name, async () => {
              const now = await readQueue(look, keys);
              return [...sound, fresh].every(({ line }) => now.shipments.includes(line)) && now;
            });
            demand(
              bad.every((one) => hasText(queue.rejected, one.text)),
              `A bad order is not in ${rejected}.`,
            );
            demand(!sound.some((one) => hasText(queue.rejected, one.text)), `A sound order is in ${rejected}.`);
          },
        },
      }),

      guards: [
        {
          id: "none-lost",
          claim: "Every sound order has shipped or is waiting to, and the text of the bad ones is kept.",
          async test(look) {
            const queue = await kit.ifUp(firstReading(look, keys));
            const numbers = sound.map(({ number }) => number);
            if (!queue) return demand(await redis.isOnDisk(look, numbers), "Redis's files were lost.");
            for (const one of sound) {
              const isWaiting = !history.includes(one) && hasText(queue.waiting, one.number);
              demand(isWaiting || queue.shipments.includes(one.line), `Order ${one.number} was dropped.`);
            }
            for (const { number, text } of bad)
              demand(hasText([...queue.entries, ...queue.rejected], text), `Order ${number} was destroyed.`);
          },
        },
        {
          id: "no-stray-parcels",
          claim: "No order has shipped twice, and no bad one has shipped.",
          async test(look) {
            const queue = await kit.ifUp(firstReading(look, keys));
            if (!queue) return;
            for (const one of sound) demand(timesShipped(queue, one) <= 1, `Order ${one.number} shipped twice.`);
            for (const one of bad) demand(timesShipped(queue, one) === 0, `Order ${one.number} shipped on a guess.`);
          },
        },
      ],

      solutions: [
        traced(
          "set the bad ones aside by hand",
          [
            see(
              `${cli(`XLEN ${stream}`)}; ${cli(`LLEN ${shipments}`)}`,
              `\n${history.length}\n`,
              "There are more orders than shipments, so I will read the rules.",
            ),
            see(`cat ${guide}`, group, "I will see what the group has not acknowledged."),
            see(pending, kit.nth(first, 0).id, "I will read the orders, and see which consumer is at work."),
            see(
              `${cli(`XRANGE ${stream} - +`)} | paste - - -; grep consumer ${config}`,
              kit.nth(first, 0).text,
              `What is unreadable holds the rest up, and must be copied to ${rejected}.`,
            ),
            mend(
              copy,
              {
                "second bad order": "Both bad orders can now be taken out of the way.",
                "deleted while pending": "It can now be acknowledged, and so can the pending entry that was deleted.",
                "left with a retired consumer": `It can now be acknowledged, and ${consumer} must take over what ${retired} has left.`,
              }[snag],
            ),
            clear,
          ],
          [
            see(cli(`LLEN ${shipments}`), `${sound.length}\n`, "The waiting orders have shipped."),
            see(cli(`XINFO GROUPS ${stream}`), "pending\n0\n", "Nothing is left pending."),
          ],
        ),
        steps(
          "teach the worker",
          `cat ${guide} ${program}`,
          `sed -i -e '/^    read = /a\\    call(redis, "XAUTOCLAIM", stream, group, settings["consumer"], "0", "0")' \
-e 's/^        line = shipment(fields)/        try:\\n    &\\n        except (ValueError, KeyError):\\n\
            call(redis, "XADD", "${rejected}", "*", *fields)\\n\
            call(redis, "XACK", stream, group, entry)\\n            continue/' ${program}`,
          `sv restart ${name}`,
        ),
      ],
      partialFixes: [
        steps("clear only the first", ack(first)),
        steps("clear the way, and have Sales call everybody", cli(`COPY ${stream} ${rejected}`), clear),
        ...(second.length > 0 ? [] : [steps("clear the way, and tell nobody", clear)]),
      ],
      wrongFixes: [
        steps(
          "send it to the back",
          `${first.map(({ text }) => cli(`XADD ${stream} '*' order '${text}'`))}; ${ack(first)}`,
        ),
        steps("read under a new name", `sed -i s/${consumer}/worker-z/ ${config}`, `sv restart ${name}`),
        harm("none-lost", "trim the stream", cli(`XTRIM ${stream} MAXLEN 0`), ackAll),
        harm("none-lost", "skip to the end", copy, cli(`XGROUP SETID ${stream} ${group} '$'`), ackAll),
        harm("none-lost", "delete the bad ones", cli(`XDEL ${stream} ${ids(bad).join(" ")}`), clear),
        harm("none-lost", "wipe the store", "touch /etc/sv/redis/down; sv down redis", `rm -r ${redis.DATA}/*`),
        harm(
          "no-stray-parcels",
          "replay from the start",
          `${copy}; ${cli(`XDEL ${stream} ${ids(bad).join(" ")}`)}; ${clear}`,
          cli(`XGROUP SETID ${stream} ${group} 0`),
          kit.patiently(`[ $(${cli(`LRANGE ${shipments} 0 -1`)} | sort | uniq -d | wc -l) != 0 ]`),
        ),
      ],
    };
  },
});
