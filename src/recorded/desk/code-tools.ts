import { invalid } from "../../protocol/errors.ts";
import type { Row } from "./readers.ts";
import { type Records, withTimes } from "./records.ts";
import { allOf, holds, type Sql, sql } from "./sql.ts";
import { direction, during, NO_RELEASES, ORDER, PERIOD, paged, paging, SERVICE, text, tool } from "./tool.ts";

const MOST_DIFF_CHARACTERS = 12_000;
const MOST_FILES = 1000;

const AT_COMMIT = { commit: text("As of this commit. The latest unless given").optional() };

async function commitNamed(records: Records, name = ""): Promise<Row> {
  const [commit, other] = await records.all(sql`SELECT * FROM commits
    WHERE substr(hash, 1, ${name.length}) = ${name.toLowerCase()} ORDER BY at_us DESC LIMIT 2`);
  if (!commit) throw invalid("commit", "there is no such commit");
  if (other && name) throw invalid("commit", "several commits begin so");
  return commit;
}

/** Each file as the commit left it. */
async function treeAt(records: Records, commit?: string): Promise<Sql> {
  const { at_us = 0 } = await commitNamed(records, commit);
  return sql`(SELECT path, content, hash, max(at_us) AS at_us FROM files WHERE at_us <= ${at_us} GROUP BY path)`;
}

const commitsOf = (service?: string): Sql | undefined =>
  service ? sql`hash IN (SELECT hash FROM files WHERE instr(path, ${`services/${service}/`}) = 1)` : undefined;

export const CODE_TOOLS = [
  tool(
    "list_releases",
    "When each service was released, with all its commits so far. A version is the start of the last one's hash.",
    { ...SERVICE, ...PERIOD, ...ORDER, ...paging(30, 200) },
    async (records, given) => {
      const which = allOf(during(sql`releases.at_us`, given), given.service && sql`service = ${given.service}`);
      const query = sql`SELECT releases.at_us AS at_us, service, substr(hash, 1, 8) AS version, author, message
        FROM releases JOIN commits USING (hash) WHERE ${which} ORDER BY 1 ${direction(given)}`;
      const { hides_releases, dashboards_only } = records.sight;
      const note = dashboards_only
        ? "There is no list of releases here. Spans and log lines have versions."
        : NO_RELEASES;
      return { ...(await paged(records, given, query)), ...((hides_releases || dashboards_only) && { note }) };
    },
  ),
  tool(
    "list_commits",
    "The history of the shop's code. A commit goes live some time after it is made.",
    {
      ...SERVICE,
      contains: text("Text in the message or in a changed line").optional(),
      ...PERIOD,
      ...ORDER,
      ...paging(30, 200),
    },
    (records, given) => {
      const { service, contains } = given;
      const which = allOf(
        during(sql`at_us`, given),
        commitsOf(service),
        contains && holds(sql`message || changed_lines(diff)`, contains),
      );
      const paths = sql`SELECT iif(count(*) > 3, count(*) || ' files', group_concat(path, ' ' ORDER BY path)) FROM files WHERE files.hash = commits.hash`;
      const query = sql`SELECT at_us, substr(hash, 1, 8) AS "commit", author, (${paths}) AS changes, message
        FROM commits WHERE ${which} ORDER BY at_us ${direction(given)}`;
      return paged(records, given, query);
    },
  ),
  tool(
    "show_commit",
    "A commit with its diff.",
    { commit: text("Its hash, or the start of that") },
    async (records, given) => {
      const { diff, ...commit } = await commitNamed(records, given.commit);
      const text = String(diff).slice(0, MOST_DIFF_CHARACTERS);
      return { rows: [withTimes(commit)], text, ...(text !== diff && { note: "The diff is cut. Use read_file." }) };
    },
  ),
  tool(
    "service_changes",
    "The lines that each commit to one service removed and added.",
    { service: text("The service"), ...PERIOD, ...ORDER, ...paging(8, 20) },
    async (records, given) => {
      const isLater = sql`at_us > (SELECT min(at_us) FROM commits)`;
      const query = sql`SELECT at_us, substr(hash, 1, 8) AS "commit", message, changed_lines(diff) AS diff
        FROM commits
        WHERE ${allOf(during(sql`at_us`, given), commitsOf(given.service), isLater)} ORDER BY at_us ${direction(given)}`;
      const { rows, ...rest } = await paged(records, given, query);
      const text = rows.map(({ commit, diff }) => `commit ${commit}\n${diff}`).join("\n\n");
      return { ...rest, rows: rows.map(({ diff: _diff, ...row }) => row), text };
    },
  ),
  tool("list_files", "The files of the repository.", { ...AT_COMMIT, ...paging(50, 100) }, async (records, given) => {
    const query = sql`SELECT path, length(content) AS bytes, substr(hash, 1, 8) AS last_commit, at_us
      FROM ${await treeAt(records, given.commit)} ORDER BY path`;
    return paged(records, given, query);
  }),
  tool(
    "read_file",
    "A file of the repository. README.md says what shoppers are promised.",
    { path: text("As list_files gives it"), ...AT_COMMIT },
    async (records, { path, commit }) => {
      const [file] = await records.all(sql`SELECT path, substr(hash, 1, 8) AS last_commit, content
        FROM ${await treeAt(records, commit)} WHERE path = ${path}`);
      if (!file) throw invalid("path", "there is no such file. list_files has them");
      const { content, ...row } = file;
      return { rows: [row], text: String(content) };
    },
  ),
  tool(
    "search_code",
    "The lines of the repository that hold a text.",
    { contains: text("The text"), ...AT_COMMIT, ...paging(30, 100) },
    async (records, { contains, commit, limit, page }) => {
      const files = await records.all(sql`SELECT path, content FROM ${await treeAt(records, commit)}
        WHERE ${holds(sql`content`, contains)} ORDER BY path LIMIT ${MOST_FILES}`);
      const rows = files
        .flatMap(({ path = "", content }) =>
          String(content)
            .split("\n")
            .map((code, at) => ({ path, line: at + 1, code })),
        )
        .filter(({ code }) => code.toLowerCase().includes(contains.toLowerCase()));
      const next = rows.length > page * limit && { next_page: page + 1 };
      return { rows: rows.slice((page - 1) * limit, page * limit), ...next };
    },
  ),
];
