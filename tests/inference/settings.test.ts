import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { readDotenv } from "../../src/inference/dotenv.ts";
import { type ModelSettings, modelSettings } from "../../src/inference/settings.ts";
import { VARIABLE_NAMES, Variables } from "../../src/inference/variables.ts";

// These tests only work out settings. Nothing is sent to any URL in them.
const OPENAI = "https://api.openai.com/v1";
const ROUTER = "https://router.huggingface.co/v1";
const LOCAL = "http://127.0.0.1:8080/v1";
const BOTH_KEYS = { OPENAI_API_KEY: "sk-1", HF_TOKEN: "hf_1" };

type Values = Record<string, string>;

function settings(environment: Values, flags: Partial<ModelSettings> = {}, file: Values = {}): ModelSettings {
  const layers = [environment, { MODEL_NAME: "m", ...file }].map((values) => new Map(Object.entries(values)));
  return modelSettings(flags, new Variables(...layers));
}

describe("which key goes where", () => {
  test.each<[Values, string, string | undefined]>([
    [{ OPENAI_API_KEY: "sk-1" }, OPENAI, "sk-1"],
    [{ HF_TOKEN: "hf_1" }, ROUTER, "hf_1"],
    [BOTH_KEYS, OPENAI, "sk-1"],
    [{ ...BOTH_KEYS, MODEL_NAME: "owner/model" }, ROUTER, "hf_1"],
    [{ ...BOTH_KEYS, API_BASE_URL: OPENAI }, OPENAI, "sk-1"],
    [{ ...BOTH_KEYS, OPENAI_BASE_URL: ROUTER }, ROUTER, "hf_1"],
    [{ ...BOTH_KEYS, OPENAI_BASE_URL: LOCAL }, LOCAL, "sk-1"],
    [{ ...BOTH_KEYS, API_BASE_URL: LOCAL }, LOCAL, "hf_1"],
    [{ ...BOTH_KEYS, API_BASE_URL: LOCAL, API_KEY: "own" }, LOCAL, "own"],
    [{ OPENAI_BASE_URL: ROUTER, OPENAI_API_KEY: "hf_1" }, ROUTER, "hf_1"],
    [{ API_BASE_URL: OPENAI, HF_TOKEN: "sk-1" }, OPENAI, "sk-1"],
    [{ OPENAI_BASE_URL: LOCAL, HF_TOKEN: "hf_1" }, LOCAL, undefined],
    [{ API_BASE_URL: `${LOCAL}/chat/completions/`, API_KEY: " " }, LOCAL, undefined],
  ])("%j", (environment, baseUrl, apiKey) => {
    const chosen = settings(environment);
    expect([chosen.baseUrl, chosen.apiKey]).toEqual([baseUrl, apiKey]);
  });

  test.each<[Values, RegExp]>([
    [{}, /No endpoint.*--agent oracle/],
    [{ API_KEY: "sk-1" }, /No endpoint/],
    [{ OPENAI_API_KEY: "hf_1" }, /No endpoint/],
    [{ HF_TOKEN: "sk-1" }, /No endpoint/],
    [{ API_BASE_URL: OPENAI, HF_TOKEN: "hf_1" }, /Set OPENAI_API_KEY/],
    [{ API_BASE_URL: ROUTER, OPENAI_API_KEY: "sk-1" }, /Set HF_TOKEN/],
  ])("no key goes anywhere with %j", (environment, message) => {
    expect(() => settings(environment)).toThrow(message);
  });

  test("--api-key goes to no default URL", () => {
    expect(() => settings(BOTH_KEYS, { apiKey: "other" })).toThrow(/No endpoint/);
  });

  test("a key written beside the URL wins over others in the shell", () => {
    const file = { API_BASE_URL: LOCAL, OPENAI_API_KEY: "own" };
    expect(settings({ HF_TOKEN: "hf_1", API_KEY: "stray" }, {}, file).apiKey).toBe("own");
  });
});

test("flags win over the environment, and that over the file", () => {
  const file = { API_BASE_URL: "http://127.0.0.1:1/v1", TEMPERATURE: "1", MAX_TOKENS: "5" };
  const environment = { OPENAI_BASE_URL: LOCAL, MODEL_NAME: "shell", TEMPERATURE: "0.5", MAX_TOKENS: "" };
  expect(settings(environment, { temperature: 0 }, file)).toMatchObject({
    baseUrl: LOCAL,
    model: "shell",
    temperature: 0,
    maxTokens: 5,
  });
});

test.each<[Values, RegExp]>([
  [{ TEMPERATURE: "0,7" }, /TEMPERATURE is "0,7".*point/],
  [{ MAX_TOKENS: "0" }, /MAX_TOKENS.*from 1/],
  [{ API_BASE_URL: "secret:8080/v1" }, /API_BASE_URL must be an http/],
  [{ API_BASE_URL: "http://me:secret@127.0.0.1/v1" }, /must not hold a user/],
  [{ API_KEY: "secret\nline" }, /API_KEY holds a space/],
])("a bad value is named, and no secret shown: %j", (environment, message) => {
  const attempt = () => settings({ API_BASE_URL: LOCAL, ...environment });
  expect(attempt).toThrow(message);
  expect(attempt).not.toThrow(/secret/);
});

describe(".env", () => {
  function scratch(): string {
    const folder = mkdtempSync(join(tmpdir(), "rootgym-dotenv-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    return join(folder, ".env");
  }

  function read(content: string | Buffer): Values {
    const path = scratch();
    writeFileSync(path, content);
    return Object.fromEntries(readDotenv(path, VARIABLE_NAMES, true));
  }

  const CLEAN = "MODEL_NAME=a/b:c\nAPI_KEY=k#1=\n";

  test.each<[string, string | Buffer]>([
    ["clean", CLEAN],
    ["CRLF and a BOM", `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`],
    ["CR alone", CLEAN.replaceAll("\n", "\r")],
    ["UTF-16", Buffer.from(`\ufeff${CLEAN}`, "utf16le")],
    ["big-endian UTF-16 with no mark", Buffer.from(CLEAN, "utf16le").swap16()],
    ["quotes", `MODEL_NAME="a/b:c"\nAPI_KEY='k#1='`],
    ["curled quotes", "MODEL_NAME=“a/b:c”\nAPI_KEY=‘k#1=’"],
    ["export, spaces and letter case", "export  model_name = a/b:c \n\tAPI_KEY\u00a0=k#1="],
    ["Windows shells", 'set MODEL_NAME=a/b:c\n$env:API_KEY = "k#1="'],
    ["comments", '# API_KEY=old\nMODEL_NAME=a/b:c # fast\nAPI_KEY="k#1=" # "mine"\n#MODEL_NAME=x'],
    ["a later line wins", `MODEL_NAME=old\n${CLEAN}`],
    ["other programs' lines", `PEM="-----BEGIN\nabc\n-----END"\nsource other\nPATH=$PATH:/x\n${CLEAN}`],
  ])("%s", (_, content) => {
    expect(read(content)).toEqual({ MODEL_NAME: "a/b:c", API_KEY: "k#1=" });
  });

  test("a comment is no value", () => {
    expect(read("API_KEY= # paste it here")).toEqual({ API_KEY: "" });
  });

  test.each([
    ['API_KEY="secret', /line 2: API_KEY has a quote that is not closed/],
    ["API_KEY secret", /line 2: API_KEY needs =/],
    ["API_KEY=${secret}", /line 2: API_KEY refers to another variable/],
  ])("%s is refused without being quoted", (line, message) => {
    expect(() => read(`\n${line}`)).toThrow(message);
    expect(() => read(`\n${line}`)).not.toThrow(/secret/);
  });

  test("a missing file or a folder matters only if it was asked for", () => {
    const path = scratch();
    expect(readDotenv(path, VARIABLE_NAMES, false).size).toBe(0);
    expect(() => Variables.load(path, {})).toThrow(/does not exist/);
    mkdirSync(path);
    expect(readDotenv(path, VARIABLE_NAMES, false).size).toBe(0);
  });

  test(".env.example lists every variable and configures nothing", () => {
    const listed = readDotenv(".env.example", VARIABLE_NAMES, true);
    expect([...listed.keys()].sort()).toEqual([...VARIABLE_NAMES].sort());
    expect(() => modelSettings({}, Variables.load(".env.example", {}))).toThrow(/No model is configured/);
  });
});
