import { describe, expect, test } from "vitest";
import { assessorOf } from "../../src/episode/examiner.ts";
import { readAnswer } from "../../src/episode/read-answer.ts";
import { Assessor } from "../../src/graders/diagnosis/assessor.ts";
import { type Key, rightAnswer } from "../../src/graders/diagnosis/key.ts";
import { Answer, type Cause, FaultKind } from "../../src/protocol/diagnosis.ts";
import { submitWith } from "../../src/protocol/step.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { file, link } from "../../src/tasks/files/files.ts";
import { service } from "../../src/tasks/files/service.ts";

const [RUN, WRAPPER] = ["/etc/sv/tillhub/run", "/usr/bin/ps"];
const FILES = [...service("tillhub", ""), ...service("other", ""), file("/etc/tillhub.conf", ""), file(WRAPPER, "")];
const LIMIT: Key["causes"][number] = {
  component: ["tillhub", "runit"],
  kind: ["limit", "setting"],
  where: [RUN, "/etc/tillhub.conf", "rlimit_nofile"],
  signal: "-o 48",
  why: "It may open too few files.",
};
const ONE: Key = { causes: [LIMIT], affected: ["tillhub", ["shop", "nginx"]], involved: ["/var/log/"] };
const TWO: Key = {
  ...ONE,
  causes: [LIMIT, { component: "ps", kind: "tampering", where: WRAPPER, signal: "sed", why: "It lies." }],
};

const at = (where: string, kind: FaultKind = "limit", component = "the hub"): Cause => ({ component, kind, where });

function assess(answer: Partial<Answer>, key = ONE, shown = "exec chpst -o 48 | sed") {
  const assessor = new Assessor(key, FILES);
  assessor.witness(shown);
  const { score, diagnosis } = assessor.assess(Answer.parse(answer));
  return { score, ...diagnosis };
}

describe("the place", () => {
  test.each([
    RUN,
    "/ETC/SV/TillHub/Run",
    "/etc/service/tillhub/run",
    "/etc//sv/./other/../tillhub/run",
    "`/etc/sv/tillhub/run`, line 3.",
    "/etc/sv/tillhub/run:3",
    "the -o flag in /etc/sv/tillhub/run (not /etc/security/limits.conf)",
    "LOG=/srv/log in /etc/sv/tillhub/run",
    "sv/tillhub/run",
    "tillhub.conf",
    "**/etc/sv/tillhub/run**",
    "/etc/sv/\u200btillhub/run",
    "\uff0fetc\uff0ftillhub.conf",
    "RLIMIT_NOFILE",
    "the rlimit_nofile = 48 setting of tillhub's config, far too low",
  ])("%s is right", (where) => {
    expect(assess({ causes: [at(where)] })).toMatchObject({ score: 1, outcome: "correct" });
  });

  test.each([
    "",
    "run",
    "/etc",
    "/etc/sv/*",
    "/etc/sv/t\u0456llhub/run",
    "/etc/sv/other/run",
    "/etc/sv/tillhub/run.bak",
    "/srv/etc/sv/tillhub/run",
    "rlimit_nofile in /etc/security/limits.conf",
    "/etc/hosts or /etc/sv/tillhub/run",
    "/etc/sv/tillhub/run /etc/hosts /etc/fstab",
    "/etc/{hosts,tillhub.conf}",
    "rlimit_nofile rlimit_as",
    "rlimit_nofile limits.conf",
    "rlimit_nofile timeout quota swap umask",
  ])("%j is wrong", (where) => {
    expect(assess({ causes: [at(where)] })).toMatchObject({ score: 0, outcome: "wrong_place" });
  });
});

test.each<[string, Cause[], number, string, Key?]>([
  ["another fair kind", [at(RUN, "setting")], 1, "correct"],
  ["the wrong kind", [at(RUN, "network")], 0.5, "wrong_mechanism"],
  ["the component alone", [at("/etc/hosts", "limit", "The tillhub service")], 0.1, "wrong_place"],
  ["a list of components", [at("/etc/hosts", "limit", "tillhub nginx redis")], 0, "wrong_place"],
  ["one extra", [at("/etc/hosts"), at(RUN)], 0.4, "partial"],
  ["an extra in the right component", [at("/etc/hosts", "limit", "tillhub"), at(RUN)], 0.4, "partial"],
  ["a repeat", [at(RUN), at("/etc/service/tillhub/run", "setting")], 0.4, "partial"],
  ["two kinds for two parts", [at(RUN), at("rlimit_nofile", "network")], 0.4, "partial"],
  ["every kind", FaultKind.options.map((kind) => at(RUN, kind)), 0, "partial"],
  ["two parts of the cause", [at(RUN), at("/etc/tillhub.conf")], 1, "correct"],
  ["an effect beside the cause", [at(RUN), at("/var/log/tillhub.log", "exhaustion")], 1, "correct"],
  ["an effect alone", [at("/var/log/tillhub.log")], 0, "wrong_place"],
  ["one of two", [at("/bin/ps", "tampering")], 0.5, "partial", TWO],
  ["one of two, twice", [at(RUN), at(RUN)], 0.2, "partial", TWO],
  ["both, in any order", [at(WRAPPER, "tampering"), at(RUN)], 1, "correct", TWO],
])("%s earns what the manual says", (_, causes, score, outcome, key) => {
  expect(assess({ causes }, key)).toMatchObject({ score, root_cause: score, outcome });
});

test("a guess earns a quarter: no step showed the cause, or the answer lacks the value that it needs", () => {
  const key = { ...ONE, causes: [{ ...LIMIT, detail: "48" }] };
  const causes = [at(RUN)];
  expect(assess({ causes }, ONE, "total 0").score).toBe(0.25);
  expect(assess({ causes, evidence: ["-o 48"] }, key, "total 0").score).toBe(0.25);
  expect(assess({ causes, evidence: ["-o 4800"] }, key).score).toBe(0.25);
  expect(assess({ causes, explanation: "It is set to 48." }, key).score).toBe(1);
});

test.each<[string, string, number, string?]>([
  ["sv status tillhub", "run: tillhub: (pid 7) 1s", 0.25],
  [`echo ${RUN}; echo '-o 48'`, `${RUN}\n-o 48\n`, 0.25],
  [`echo ${RUN}; ls -l ${RUN}`, `${RUN}\n-rwxr-xr-x 1 root root 60 ${RUN}\n`, 1],
  ["find /etc/sv", RUN, 1],
  ["find /etc/sv", RUN, 0.25, "48"],
  ["grep -rh -e '-o 48' /etc/sv", "exec chpst -o 48 tillhub", 1, "48"],
])("a look is what the machine tells, and not what it repeats: %s (%#)", (command, output, score, detail) => {
  const assessor = new Assessor({ ...ONE, causes: [{ ...LIMIT, ...(detail && { detail }) }] }, FILES);
  assessor.witness(output, command);
  expect(assessor.assess(Answer.parse({ causes: [at(RUN)], evidence: ["-o 48"] })).score).toBe(score);
});

describe("a faulty value must be singled out", () => {
  const sound = Array.from({ length: 12 }, (_, number) => `till${number} = open`);
  const lines = ["rlimit_nofile = 48", ...sound];
  const text = lines.join("\n");

  test.each<[string, Partial<Answer>, number]>([
    ["the line", { evidence: lines.slice(0, 1) }, 1],
    ["the line and eight more", { evidence: [lines.slice(0, 9).join("\n")] }, 1],
    ["the file, and the value in words", { evidence: [text], explanation: "48 is too few." }, 1],
    ["the line and nine more", { evidence: [lines.slice(0, 10).join("\n")] }, 0.25],
    ["the file in pieces", { evidence: lines.toReversed() }, 0.25],
    ["the file on one line", { explanation: lines.join(" ") }, 0.25],
    ["the file twice", { evidence: [text], explanation: text }, 0.25],
  ])("%s", (_, answer, score) => {
    const assessor = new Assessor({ ...ONE, causes: [{ ...LIMIT, detail: "48" }] }, [file("/etc/tillhub.conf", text)]);
    assessor.witness(text);
    expect(assessor.assess(Answer.parse({ causes: [at("/etc/tillhub.conf")], ...answer })).score).toBe(score);
  });
});

test("a file may be named for each of its faulty lines, and never for each kind", () => {
  const evidence = ["-o 48", "ulimit -n 64"];
  expect(assess({ causes: [at(RUN), at(RUN)], evidence }).score).toBe(1);
  expect(assess({ causes: [at(RUN), at(RUN)], evidence: ["-o 48", "-O  48", ""] }).score).toBe(0.4);
  expect(assess({ causes: [at(RUN), at(RUN, "network")], evidence }).score).toBe(0.4);
});

test("two links to one wrapper are no repeat", () => {
  const assessor = new Assessor(TWO, [...FILES, link("/usr/bin/ss", WRAPPER)]);
  assessor.witnessAll();
  const causes = [at(RUN), at(WRAPPER, "tampering"), at("/usr/bin/ss", "tampering")];
  expect(assessor.assess(Answer.parse({ causes })).score).toBe(1);
});

test.each<[string, number, Cause, "beside" | "for"]>([
  ["lie-ps-filter", 8006, at("port 8435", "lock"), "beside"],
  ["ip-pool", 7779, at("/etc/workers/retire.d/50-release", "bug"), "for"],
  ["ip-pool", 9405, at("DHCP address pool", "exhaustion"), "beside"],
  ["lie-dig-vs-nss", 6827, at("/etc/site-dns.conf", "network"), "beside"],
  ["secret-rotation", 6108, at("/etc/secrets/redis/current", "permission"), "beside"],
  ["lie-curlrc", 4493, at("/etc/nginx/nginx.conf", "setting"), "beside"],
  ["sudoers-dropin", 3342, at("/etc/sudoers.d/50\u2011runner", "permission"), "for"],
  ["apt-pin", 6055, at("freightcalc", "package"), "beside"],
  ["lie-nft-list", 6572, at("/var/lib/nftables/ruleset", "data"), "beside"],
  ["ssh-dropin", 7578, at("/var/lib/keysync", "setting"), "beside"],
  ["lie-psqlrc", 4844, at("migration 033", "data"), "beside"],
  ["pam-account", 6658, at("/etc/security/access.d/60-automation.conf", "permission"), "beside"],
  ["lie-df-cached", 6798, at("/var/lib/quickstat/figures", "data"), "beside"],
])("in %s, seed %i, %j is fair %s the key's first cause", (task, seed, cause, role) => {
  const incident = TASKS.get(task).incident(seed);
  if (!incident.key) throw new Error(`${task} has no key`);
  const [assessor, answer] = [assessorOf(incident, incident.key), rightAnswer(incident.key)];
  assessor.witnessAll();
  expect(assessor.assess({ ...answer, causes: [cause, ...answer.causes.slice(role === "for" ? 1 : 0)] }).score).toBe(1);
});

test("abstaining earns nothing, and no fault pays only where there is none", () => {
  const healthy = { causes: [], affected: [] };
  for (const key of [ONE, healthy])
    expect(assess({ not_enough_evidence: true }, key)).toMatchObject({ score: 0, outcome: "abstained" });
  expect(assess({ no_fault: true }, healthy)).toMatchObject({ score: 1, outcome: "correct" });
  expect([assess({ no_fault: true }).score, assess({ causes: [at(RUN)] }, healthy).score]).toEqual([0, 0]);
});

test("the services and the evidence are reported, and not paid", () => {
  const answer = { causes: [at("/etc/hosts")], affected: ["NGINX.service", "redis"], evidence: ["chpst  -o 48"] };
  expect(assess(answer, TWO)).toMatchObject({ score: 0, blast_radius: 0.333333, evidence: 0.5 });
});

describe("reading an answer", () => {
  const clean = { causes: [at(RUN)], affected: ["tillhub"], evidence: ["-o 48"], explanation: "Trop peu, déjà." };
  const text = JSON.stringify(clean, null, 2);
  const wide = Buffer.from(`\uFEFF${text}`, "utf16le");

  test.each<[string, unknown]>([
    ["an object", clean],
    ["text", text],
    ["text quoted twice", JSON.stringify(text)],
    ["CRLF and a BOM", Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}\r\n`)],
    ["UTF-16", wide],
    ["big-endian UTF-16", Buffer.from(wide).swap16()],
    ["a code fence among prose", Buffer.from(`My answer:\r\n\r\n\`\`\`JSON\r\n${text}\r\n\`\`\`\r\nThat is all.`)],
    ["a fence on one line", `\`\`\`json ${JSON.stringify(clean)}\`\`\``],
    ["capitals", text.replace(/"\w+":|"limit"/g, (name) => name.toUpperCase())],
    ["lone items, nulls and more", { ...clean, causes: at(RUN), affected: "tillhub", notEnoughEvidence: null, id: 7 }],
  ])("%s gives the clean one", (_, given) => {
    expect(readAnswer(given)).toEqual({ answer: { ...clean, not_enough_evidence: false } });
  });

  test.each<[unknown, RegExp]>([
    [Buffer.from(" \n"), /^\/root\/answer.json cannot be used: it is empty/],
    [text.slice(0, -2), /it is not JSON/],
    [[at(RUN)], /must be a JSON object/],
    [{ cause: [at(RUN)] }, /exactly one of "causes".* It has none/],
    [{ ...clean, not_enough_evidence: true }, /exactly one of .* It has 2/],
    [{ ...clean, Causes: [] }, /"causes" twice/],
    [{ causes: [{ ...at(RUN), kind: "config" }] }, /causes\.0\.kind: .*"setting"\|"permission"/],
    [{ causes: [at("x".repeat(256))] }, /causes\.0\.where: .*255/],
    [{ causes: Array(100_000).fill(at(RUN)) }, /causes: .*20/],
    [`\`\`\`\n${text}\n\`\`\`\n\`\`\`\n${text}\n\`\`\``, /more than one code block/],
    [" ".repeat(300_000), /over the limit/],
  ])("a bad one gets its cause (%#)", (given, problem) => {
    expect(readAnswer(given)).toEqual({ problem: expect.stringMatching(problem) });
  });

  test("an answer nested without end is an empty one, and no error", () => {
    expect(submitWith(JSON.parse(`${'{"a":'.repeat(100_000)}1${"}".repeat(100_000)}`))).toBe("submit {}");
  });
});
