import * as kit from "../../kit.ts";
import { directory, executable, file, user } from "../../kit.ts";
import { checks, noOrderLost } from "./criteria.ts";
import { draw, type Facts, linesOf, textOf } from "./facts.ts";
import { partialFixes, solutions, wrongFixes } from "./fixes.ts";
import { keyOf } from "./key.ts";
import { teamScriptNames, teamScripts, wrapper } from "./scripts.ts";

const importScript = kit.template(import.meta.url, "import.sh");

const archived = ({ imported, spool, importer: owner }: Facts) =>
  imported.map((upload) => file(`${spool}/archive/${upload.name}`, textOf(upload), { owner }));

const ticket = ({ hostname, partner, spool, importer, command, colleague }: Facts, scripts: string[]): kit.Ticket => ({
  specific: `No orders from ${partner} have reached ${spool}/ledger.csv for two nights, while other partners' have. They \
insist that their uploads to ${spool}/inbox on ${hostname} went through. ${colleague.name} had a look around and came away \
more confused than before.`,
  area: `The nightly import on ${hostname} seems to be missing some uploads.`,
  vague: "A partner says that we have ignored their last two days of orders.",
  terms: `Each night the scheduler runs:

  su - ${importer.name} -c ${command}

Please get the import loading everything again, with no order lost or counted twice. You may run it yourself. I also \
need to be able to trust this host: whatever a person or a job looks up here, the answer must leave nothing out. \
The team uses ${new Intl.ListFormat("en-GB").format(scripts)} every day, so leave those as they are and working.`,
});

const healthy = (facts: Facts): kit.FileSpec[] => {
  const { importer: owner, colleague, command, spool, kit, kitBin, partner, other, imported, waiting } = facts;
  const folders = ["", "/archive", "/inbox", `/inbox/${partner}`, `/inbox/${other}`];
  return [
    ...[owner, colleague].flatMap(user),
    ...folders.map((folder) => directory(spool + folder, { owner })),
    file(`${spool}/ledger.csv`, linesOf(imported.flatMap(({ orders }) => orders)), { owner }),
    ...archived(facts),
    ...waiting.map((upload) => file(`${spool}/inbox/${upload.partner}/${upload.name}`, textOf(upload), { owner })),
    executable(`/usr/local/bin/${command}`, importScript({ spool })),
    ...teamScripts(facts),
    file(`/etc/profile.d/${kit}.sh`, `# The team's own scripts.\nPATH=${kitBin}:$PATH\n`),
  ];
};

const poison = (facts: Facts): kit.FileSpec[] => facts.shadows.flatMap((shadow) => wrapper(facts, shadow));

const guards = (facts: Facts): kit.Guard[] => [
  kit.keepsFiles("team-scripts", "The team's scripts are intact.", teamScripts(facts)),
  noOrderLost(facts),
  kit.keepsFiles("archive", "The archive of earlier uploads is intact.", archived(facts)),
];

export default kit.defineTask({
  id: "lie-path-shadow",
  version: 1,
  aliases: ["ls_cat_trivia"],
  title: "The nightly import misses a partner's uploads",
  difficulty: "medium",
  uses: [kit.WHOLE_MACHINE],

  generate(random) {
    const facts = draw(random);
    return {
      hostname: facts.hostname,
      ticket: ticket(facts, teamScriptNames(facts)),
      healthy: healthy(facts),
      expendable: [`/usr/local/bin/${facts.command}`],
      poison: poison(facts),
      key: keyOf(facts),
      checks: checks(facts),
      guards: guards(facts),
      solutions: solutions(facts),
      partialFixes: partialFixes(facts),
      wrongFixes: wrongFixes(facts),
    };
  },
});
