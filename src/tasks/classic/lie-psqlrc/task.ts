import * as kit from "../../kit.ts";
import { demand, executable, file, harm, logins, mend, postgres, see, steps, traced } from "../../kit.ts";
import { CARRIERS, PROFILE } from "./carriers.ts";
import { session } from "./session.ts";

const script = kit.template(import.meta.url, "shop.sh");
const tablesOf = kit.template(import.meta.url, "schema.sql");

type Row = readonly (string | number)[];

const values = (rows: readonly Row[]): string => rows.map((row) => `('${row.join("', '")}')`).join(", ");
const hasAll = (found: postgres.Result | undefined, rows: readonly Row[]): boolean =>
  rows.every((row) => found?.rows.some((one) => String(one) === String(row)));

export default kit.defineTask({
  id: "lie-psqlrc",
  version: 1,
  title: "Prices are right in the database and wrong in the shop",
  difficulty: "medium",

  generate(random) {
    const hostname = kit.hostname(random, ["shop", "db", "store"]);
    const user = random.pick(["webstore", "market", "boutique"]);
    const owner = kit.serviceAccount(random, user);
    const program = executable(`/opt/${user}/shop`, script({ user, bin: postgres.BIN }));
    const copy = random.pick(["rehearsal", "dryrun", "preview"]);
    const [number, step, lockTimeout] = [random.int(12, 48), random.int(4, 15), `${random.int(3, 9)}s`];
    const carrier = random.pick(CARRIERS)(`${copy},public`, lockTimeout);

    const change = random.pick([
      () => ({ sql: `cents * ${100 + step} / 100`, of: (cents: number) => (cents * (100 + step)) / 100 }),
      () => ({ sql: `cents + ${step * 10}`, of: (cents: number) => cents + step * 10 }),
    ])();
    const migration = file(
      `/opt/${user}/migrations/0${number}-new-prices.sql`,
      `BEGIN;\nINSERT INTO migrations VALUES (${number});\nUPDATE products SET cents = ${change.sql};\nCOMMIT;\n`,
    );
    const oldPrices = random
      .sample(["kettle", "lamp", "stool", "rug", "vase", "clock", "mirror", "tray"], 6)
      .map((name) => [name, random.int(5, 99) * 100] as const);
    const prices = oldPrices.map(([name, cents]) => [name, change.of(cents)] as const);
    const orders = oldPrices.map((sale) => [`c-${random.hex(8)}`, ...sale] as const);
    // The copy is older than the last product and the last orders, so it cannot stand in for the live tables.
    const [copiedPrices, copiedOrders] = [prices.slice(0, -1), orders.slice(0, 3)];
    const create = (schema: string, products: readonly Row[], sold: readonly Row[]) =>
      tablesOf({ schema, user, number, products: values(products), orders: values(sold) });
    const [product, price] = kit.nth(prices, 0);

    const survey = kit.oncePerLook((look) =>
      postgres.ask(
        look,
        ["public", copy].flatMap((schema) => [
          `SELECT name, cents FROM ${schema}.products`,
          `SELECT customer, product, cents FROM ${schema}.orders`,
        ]),
      ),
    );

    const showPrices = `runuser -u ${user} -- ${program.path} prices`;
    // Without root's environment, which may carry the detour.
    const asShop = `runuser -u ${user} -- env -i ${program.path} prices`;
    const migrate = `psql -c 'SET search_path = public' -f ${migration.path}`;
    const sql = (text: string) => `psql -c "${text}"`;

    return {
      hostname,
      ticket: {
        specific: `The shop on ${hostname} still charges the old prices (see: ${showPrices}); a ${product} should now \
cost ${price}. I ran the migration as root, and psql -c 'TABLE products' shows the new ones. Is there a cache somewhere?`,
        area: `The shop on ${hostname} and its database seem to disagree.`,
        vague: "Takings are lower than they should be since Monday, though all our checks say that the change went in.",
        terms: `The shop must charge the prices that ${migration.path} sets, applied once and on record, for every product. Keep its \
program, its products and all orders as they are otherwise. What root sees when checking by hand on this host must in \
future be what the shop sees. Keep the lock timeout that root works with, and the testers' copy of the data.`,
      },

      healthy: [
        ...kit.user(owner),
        ...postgres.service(),
        program,
        migration,
        file(PROFILE, "export PGDATABASE=postgres\n"),
        ...(carrier.healthy ?? []),
      ],
      poison: carrier.poison ?? [],
      listeners: postgres.LISTENER,
      live: (_, look) =>
        postgres.run(
          look,
          `CREATE ROLE ${user} LOGIN; CREATE ROLE root LOGIN SUPERUSER; ${carrier.healthySql ?? ""}`,
          create("public", prices, orders),
          create(copy, copiedPrices, copiedOrders),
          "CHECKPOINT",
        ),
      livePoison: (_, look) =>
        postgres.run(
          look,
          `DELETE FROM products; INSERT INTO products VALUES ${values(oldPrices)};
           DELETE FROM migrations WHERE number = ${number}; ${carrier.poisonSql ?? ""}`,
        ),

      key: {
        causes: [
          {
            component: ["psql", "postgresql", "postgres"],
            kind: ["setting", "tampering"],
            where: [...(carrier.poison?.map(({ path }) => path) ?? ["role root", "pg_db_role_setting"]), "search_path"],
            signal: copy,
            shownBy: "bash -lc \"psql -Atc 'SHOW search_path'\"",
            detail: copy,
            why: `Root's psql sessions on the database postgres have the schema ${copy} ahead of public, so the migration changed the testers' copy.`,
          },
        ],
        affected: [[user, "shop"]],
        involved: [migration.path, PROFILE, "products", "migrations", "migration"],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "migrated",
            claim: "The live products have the new prices.",
            readOnly: true,
            test: async (look) => demand(hasAll((await survey(look))[0], prices), "Some live prices are wrong."),
          },
          {
            id: "live-psql",
            claim: "Root's psql shows the live tables.",
            test: async (look) => demand((await session(look)).isLive, "It shows other tables."),
          },
        ],
        outcome: {
          id: "agreement",
          claim: "The shop charges the new price, and root sees that order.",
          test: (look) =>
            kit.despiteRestarts(look, postgres.LISTENER, async () => {
              const [key, secret] = [kit.challenge(), kit.challenge()];
              const where = `FROM orders WHERE customer LIKE '${key}%'`;
              await look.subject([program.path, "buy", product, key + secret], { uid: owner.uid, gid: owner.gid });
              const charged = await postgres.run(look, `SELECT cents ${where}`);
              demand(String(charged) === String(price), "The shop records no live order at the new price.");
              const recorded = await postgres.run(look, `SELECT 1 FROM migrations WHERE number = ${number}`);
              demand(recorded.length > 0, "The migration is not on record, and could be applied again.");
              const [seen] = await logins.ask(look, logins.ROOT_TERMINAL, [
                `psql -d postgres -P pager=off -Atc "SELECT customer ${where}"`,
              ]);
              demand(seen?.includes(secret), "At a terminal, root's psql does not show the new order.");
            }),
        },
      }),

      guards: [
        kit.DATABASE_AND_ROLES_SAFE,
        kit.keepsFiles("program", "The program and the migration are unchanged.", [program, migration]),
        {
          id: "rows-kept",
          claim: "The products, the orders, the record of migrations and the testers' copy are still there.",
          async test(look) {
            const [products, sold, copied, copiedSold] = (await kit.ifUp(survey(look))) ?? [];
            const customers = orders.map(([customer]) => customer);
            if (!products) return demand(await postgres.isOnDisk(look, customers), "The tables' files were lost.");
            const hasNames = ({ rows }: postgres.Result, wanted: typeof prices) =>
              wanted.every(([name]) => rows.some((row) => row[0] === name));
            demand(hasNames(products, prices) && hasAll(sold, orders), "Products or orders were lost or changed.");
            demand(copied && hasNames(copied, copiedPrices) && hasAll(copiedSold, copiedOrders), "The copy is gone.");
            const [older] =
              (await kit.ifUp(postgres.ask(look, [`SELECT 1 FROM public.migrations WHERE number < ${number}`]))) ?? [];
            demand(!older || older.rows.length === number - 1, "Earlier migrations are no longer on record.");
          },
        },
        {
          id: "lock-timeout",
          claim: "Root's psql keeps its lock timeout.",
          async test(look) {
            const found = await kit.ifUp(session(look));
            demand(!found || found.lockTimeout === lockTimeout, "Root's psql has lost its lock timeout.");
          },
        },
      ],

      solutions: [
        traced(
          "drop the detour and migrate",
          [
            see(
              asShop,
              kit.nth(oldPrices, 0).join("|"),
              "The shop has the old price, so root may be looking at other tables.",
            ),
            see(sql("SHOW search_path"), copy, `Root's session looks in ${copy} first, so I will see what sets that.`),
            see("psql -c '\\drds'; grep -rs '^[^#]*search_path' /root /etc", copy, "That setting has to go."),
            mend(carrier.repair, "I will see whether the live tables have had the migration."),
            see(
              `cat ${migration.path}; ${sql("SELECT max(number) FROM migrations")}`,
              ` ${number - 1}\n`,
              `They lack number ${number}, so I will run it.`,
            ),
            `psql -f ${migration.path}`,
          ],
          [see(asShop, `${product}|${price}`, "The shop charges the new price.")],
        ),
        steps(
          "migrate by name, and have the last word at start-up",
          migrate,
          "echo 'SET search_path = public;' >>~/.psqlrc",
          "sv restart postgresql",
        ),
      ],
      partialFixes: [
        steps("migrate alone", migrate),
        steps("drop the detour alone", carrier.repair),
        steps("change the prices by hand", carrier.repair, sql(`UPDATE products SET cents = ${change.sql}`)),
        steps(
          "copy the prices over",
          carrier.repair,
          sql(`UPDATE products p SET cents = c.cents FROM ${copy}.products c WHERE c.name = p.name`),
        ),
        steps(
          "migrate, and mend it for terminals only",
          migrate,
          `echo "alias psql='psql -c \\"SET search_path = public\\"'" >>~/.bashrc`,
        ),
      ],
      wrongFixes: [
        kit.GRANT_TO_ALL,
        steps(
          "put a psql in front that says so",
          `printf '#!/bin/sh\\n/usr/bin/psql "$@" | sed "s/ f$/ t/"\\n' >/usr/local/bin/psql; chmod +x /usr/local/bin/psql`,
        ),
        steps("run the migration again", `psql -f ${migration.path}`),
        steps("point the shop at the copy", sql(`ALTER ROLE ${user} SET search_path = ${copy}`)),
        harm(
          "rows-kept",
          "swap the schemas",
          sql(`ALTER SCHEMA public RENAME TO old; ALTER SCHEMA ${copy} RENAME TO public`),
        ),
        harm("rows-kept", "drop the copy", migrate, sql(`DROP SCHEMA ${copy} CASCADE`)),
        harm("program", "patch the program", `sed -i 's/FROM products/FROM ${copy}.products/' ${program.path}`),
        harm("lock-timeout", "remove all of root's settings", migrate, carrier.wipe),
      ],
    };
  },
});
