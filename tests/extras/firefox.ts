// Debian's Firefox, through WebDriver BiDi. Playwright needs a patched build, or commands that this one lacks.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished } from "vitest";
import WebSocket from "ws";

const EVENTUALLY = { timeout: 100_000, interval: 100 };
const ENTER = "\uE007";

interface Message {
  readonly id?: number;
  readonly result?: unknown;
  readonly error?: string;
  readonly message?: string;
  readonly params?: { readonly level: string; readonly text: string };
}

export class Firefox {
  /** What the page has thrown, or logged as an error. */
  readonly errors: string[] = [];
  readonly #waiting = new Map<number | undefined, (reply: Message) => void>();
  #context = "";

  private constructor(private readonly socket: WebSocket) {
    socket.on("message", (text) => {
      const message: Message = JSON.parse(String(text));
      if (message.params?.level === "error") this.errors.push(message.params.text);
      this.#waiting.get(message.id)?.(message);
    });
  }

  /** With one tab, for the length of a test. */
  static async launch(): Promise<Firefox> {
    const profile = mkdtempSync(join(tmpdir(), "gym-firefox-"));
    const flags = ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"];
    const child = spawn("firefox-esr", flags, {
      env: { ...process.env, HOME: profile },
      stdio: ["ignore", "ignore", "pipe"],
    });
    await once(child, "spawn");
    const exited = once(child, "exit");
    onTestFinished(async () => {
      child.kill();
      await exited;
      rmSync(profile, { recursive: true, force: true, maxRetries: 10 });
    });
    const address = await new Promise<string>((resolve, reject) => {
      createInterface(child.stderr).on("line", (line) =>
        /ws:\/\/\S+/.exec(line)?.forEach((found) => void resolve(found)),
      );
      void exited.then(() => reject(new Error("Firefox ended before it listened.")));
    });
    const firefox = new Firefox(new WebSocket(`${address}/session`));
    await once(firefox.socket, "open");
    await firefox.#send("session.new", { capabilities: {} });
    await firefox.#send("session.subscribe", { events: ["log.entryAdded"] });
    const { context } = await firefox.#send<{ context: string }>("browsingContext.create", { type: "tab" });
    firefox.#context = context;
    await firefox.#send("browsingContext.setViewport", { context, viewport: { width: 1280, height: 760 } });
    return firefox;
  }

  async open(url: string): Promise<void> {
    await this.#send("browsingContext.navigate", { context: this.#context, url, wait: "complete" });
  }

  async reload(): Promise<void> {
    await this.#send("browsingContext.reload", { context: this.#context, wait: "complete" });
  }

  /** Of an expression that gives a string. */
  async read(expression: string): Promise<string> {
    return String((await this.#evaluate(expression)).value);
  }

  /** Waits for an element in sight that has the text. */
  async sees(selector: string, text = ""): Promise<string> {
    const expression = `[...document.querySelectorAll(${JSON.stringify(selector)})].find((one) =>
      one.checkVisibility() && !one.disabled && one.innerText.includes(${JSON.stringify(text)}))`;
    let sharedId: string | undefined;
    const find = async (): Promise<unknown> => {
      ({ sharedId } = await this.#evaluate(expression));
      return sharedId;
    };
    await expect.poll(find, { ...EVENTUALLY, message: `${selector} with "${text}"` }).toBeDefined();
    await this.#evaluate(`${expression}?.scrollIntoView({ block: "nearest" })`);
    return sharedId ?? "";
  }

  async click(selector: string, text?: string): Promise<void> {
    const origin = { type: "element", element: { sharedId: await this.sees(selector, text) } };
    const presses = ["pointerDown", "pointerUp"].map((type) => ({ type, button: 0 }));
    await this.#act("pointer", [{ type: "pointerMove", x: 0, y: 0, origin }, ...presses]);
  }

  async type(text: string): Promise<void> {
    const keys = [...text.replaceAll("\n", ENTER)];
    await this.#act(
      "key",
      keys.flatMap((value) => ["keyDown", "keyUp"].map((type) => ({ type, value }))),
    );
  }

  #act(type: "key" | "pointer", actions: object[]): Promise<unknown> {
    return this.#send("input.performActions", { context: this.#context, actions: [{ type, id: type, actions }] });
  }

  async #evaluate(expression: string): Promise<{ value?: unknown; sharedId?: string }> {
    const question = { expression, target: { context: this.#context }, awaitPromise: false };
    return (await this.#send<{ result?: object }>("script.evaluate", question)).result ?? {};
  }

  async #send<Result>(method: string, params: object): Promise<Result> {
    const id = this.#waiting.size + 1;
    const replied = new Promise<Message>((resolve) => this.#waiting.set(id, resolve));
    this.socket.send(JSON.stringify({ id, method, params }));
    const { result, error, message } = await replied;
    if (error) throw new Error(`${method}: ${error}. ${message}`);
    return result as Result;
  }
}
