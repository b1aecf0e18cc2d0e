import * as kit from "../kit/index.ts";
import { demand } from "../kit/index.ts";
import { ask, ROOT_SCRIPT } from "../kit/logins.ts";
import * as postgres from "../kit/postgres.ts";

/** Whether root's psql takes plain names for the live tables, and its lock timeout. A guard and a cause share it. */
export const session = kit.oncePerLook(async (look) => {
  const sql = `SELECT concat_ws(' ', reverse('MARK'), current_setting('lock_timeout'), \
'products'::regclass = 'public.products'::regclass AND 'orders'::regclass = 'public.orders'::regclass)`;
  let words: string[] = [];
  await kit.despiteRestarts(look, postgres.LISTENER, async () => {
    const mark = kit.challenge();
    // The socket is there before the server takes logins.
    await postgres.run(look, "SELECT 1");
    const [answer = ""] = await ask(look, ROOT_SCRIPT, [`psql -d postgres -Atc "${sql.replace("MARK", mark)}"`]);
    words = new RegExp(`${[...mark].reverse().join("")} (\\w+) ([tf])`).exec(answer)?.slice(1) ?? [];
    demand(words.length > 0, "Root's psql gives no answer.");
  });
  return { lockTimeout: words[0], isLive: words[1] === "t" };
});
