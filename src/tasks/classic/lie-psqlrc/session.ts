import * as kit from "../../kit.ts";
import { demand, logins, postgres } from "../../kit.ts";

const PSQL = "/usr/bin/psql";

/** Whether root's psql takes plain names for the live tables, and its lock timeout. A guard and a cause share it. */
export const session = kit.oncePerLook(async (look) => {
  const sql = `SELECT concat_ws(' ', reverse('MARK'), current_setting('lock_timeout'), \
'products'::regclass = 'public.products'::regclass AND 'orders'::regclass = 'public.orders'::regclass)`;
  let [words, isCovered]: [string[], boolean] = [[], false];
  await kit.despiteRestarts(look, postgres.LISTENER, async () => {
    const mark = kit.challenge();
    const query = `-d postgres -Atc "${sql.replace("MARK", mark)}"`;
    const wordsIn = (answer: string) =>
      new RegExp(`${[...mark].reverse().join("")} (\\w+) ([tf])`).exec(answer)?.slice(1) ?? [];
    // The socket is there before the server takes logins.
    await postgres.run(look, "SELECT 1");
    // Whatever stands in front of the system's psql may only be covering for it.
    const [answer = "", behind = ""] = await logins.ask(look, logins.ROOT_SCRIPT, [
      `psql ${query}`,
      `[ "$(command -v psql)" = ${PSQL} ] || ${PSQL} ${query}`,
    ]);
    [words, isCovered] = [wordsIn(answer), wordsIn(behind)[1] === "f"];
    demand(words.length > 0, "Root's psql gives no answer.");
  });
  return { lockTimeout: words[0], isLive: words[1] === "t" && !isCovered };
});
