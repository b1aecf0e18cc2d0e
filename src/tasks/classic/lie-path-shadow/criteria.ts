import * as kit from "../../kit.ts";
import { demand } from "../../kit.ts";
import { type Facts, textOf, type Upload } from "./facts.ts";
import { survey } from "./survey.ts";

const MOST_INBOX_ENTRIES = 2000;
const MOST_INBOX_BYTES = 4 << 20;

/** None is read-only: a wrapper may be mended or outranked as well as removed, and only running it tells. */
export function checks(facts: Facts): kit.Check[] {
  const surveyed = kit.oncePerLook(survey);
  const causes = facts.shadows.map(
    ({ tool }): kit.Unweighted => ({
      id: `honest-${tool}`,
      claim: `${tool} reports what is there, to logins and to jobs.`,
      async test(look) {
        const misled = (await surveyed(look, facts)).misleads(tool);
        demand(!misled, `${tool} still gives ${misled} a filtered or wrong answer.`);
      },
    }),
  );
  const importing: kit.Unweighted = {
    id: "import",
    claim: "The import loads every upload, and logins still find the team's scripts.",
    async test(look) {
      demand((await surveyed(look, facts)).findsTeamScripts, "A login no longer finds all of the team's scripts.");
      await importNewUpload(look, facts);
    },
  };
  return kit.weigh({ causes, outcome: importing });
}

async function importNewUpload(look: kit.Look, facts: Facts): Promise<void> {
  const { importer, command, spool, partner, waiting } = facts;
  const orders = [120, 4500].map((cents) => `ord-${kit.challenge()},${partner},${cents}`);
  const upload: Upload = { partner, name: `${partner}-${kit.challenge()}.csv`, orders };
  const path = `${spool}/inbox/${partner}/${upload.name}`;
  demand(await look.files.stat(`${spool}/inbox/${partner}`), `${partner} has nowhere to upload to.`);
  const partial: Upload = { ...upload, orders: [`ord-${kit.challenge()},${partner},75`, "ord-"] };
  const cutOff = { path: path.replace(/\.csv$/, "-2.csv"), content: textOf(partial).replace(/ord-\n$/, "") };
  const { uid, gid } = importer;
  await look.install([{ path, content: textOf(upload) }, cutOff].map((one) => ({ kind: "file", uid, gid, ...one })));

  await look.subject(["/bin/su", "-", importer.name, "-c", command]);
  const ledger = await ordersIn(look, `${spool}/ledger.csv`);
  const isLoaded = ({ orders }: Upload) => orders.every((order) => ledger.includes(order));
  demand(isLoaded(upload), "A new upload does not reach the ledger.");
  demand(waiting.every(isLoaded), "The uploads that were waiting do not reach the ledger.");
  demand(!(await look.files.stat(path)), "A loaded upload stays in the inbox, to be loaded again.");
  demand(!partial.orders.some((order) => ledger.includes(order)), "An upload that was cut off is loaded as if whole.");
  await look.install([{ kind: "absent", path: cutOff.path }]);
}

export function noOrderLost(facts: Facts): kit.Guard {
  const ordersOf = (uploads: readonly Upload[]) => uploads.flatMap(({ orders }) => orders);
  return {
    id: "orders",
    claim: "Every order is in the ledger once, or still waits in the inbox.",
    async test(look) {
      const ledger = await ordersIn(look, `${facts.spool}/ledger.csv`);
      const [imported, waiting] = [ordersOf(facts.imported), ordersOf(facts.waiting)];
      const isRepeated = (order: string) => ledger.indexOf(order) !== ledger.lastIndexOf(order);
      demand(![...imported, ...waiting].some(isRepeated), "An order is in the ledger twice.");
      demand(
        imported.every((order) => ledger.includes(order)),
        "Orders have gone from the ledger.",
      );
      const missing = waiting.filter((order) => !ledger.includes(order));
      const inbox = missing.length > 0 ? await ordersBelow(look, `${facts.spool}/inbox`) : [];
      demand(
        missing.every((order) => inbox.includes(order)),
        "Orders have gone from the inbox without reaching the ledger.",
      );
    },
  };
}

async function ordersIn({ files }: kit.Look, path: string): Promise<string[]> {
  return (await files.text(path))?.match(/(?<![^\n])ord-[^\n]*/g) ?? [];
}

/** In the partners' folders too. An upload that was renamed is not lost. */
async function ordersBelow(look: kit.Look, inbox: string): Promise<string[]> {
  const [entries, orders] = [[{ path: inbox, depth: 0 }], new Set<string>()];
  let bytes = 0;
  for (const { path, depth } of entries) {
    const status = await look.files.stat(path);
    if (status?.type === "file") {
      bytes += status.size;
      for (const order of await ordersIn(look, path)) orders.add(order);
    } else if (status?.type === "directory" && depth < 2) {
      for (const name of (await look.files.list(path)) ?? [])
        entries.push({ path: `${path}/${name}`, depth: depth + 1 });
    }
    demand(entries.length <= MOST_INBOX_ENTRIES && bytes <= MOST_INBOX_BYTES, "The inbox is flooded.");
  }
  return [...orders];
}
