import { once } from "node:events";
import { createServer, type Server as HttpServer, request } from "node:http";
import { type AddressInfo, connect, type Socket } from "node:net";
import {
  type Browser,
  type BrowserContextOptions,
  chromium,
  type FrameLocator,
  type Locator,
  type Page,
} from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";

const PATIENCE_MS = 100_000;

/** Starts Chromium for the enclosing suite. The function returned opens a page, which fails the test if it throws. */
export function useBrowser(): (options?: BrowserContextOptions) => Promise<Page> {
  let browser: Browser;
  beforeAll(async () => {
    const executablePath = process.env.CHROMIUM ?? "/usr/bin/chromium";
    browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"], timeout: 0 });
  });
  afterAll(() => browser?.close());
  return async (options) => {
    const context = await browser.newContext({
      viewport: { width: 1280, height: 760 },
      reducedMotion: "reduce",
      ...options,
    });
    context.setDefaultTimeout(PATIENCE_MS);
    const complaints: string[] = [];
    context.on("weberror", (error) => complaints.push(String(error.error())));
    context.on("console", (message) => {
      if (/Content Security Policy|TrustedHTML/.test(message.text())) complaints.push(message.text());
    });
    onTestFinished(async () => {
      await context.close();
      expect(complaints).toEqual([]);
    });
    return context.newPage();
  };
}

export const press = (within: Page | Locator, name: string): Promise<void> =>
  within.getByRole("button", { name, exact: true }).click();

/** Presses a button, and then the one in the dialog that it opens. */
export async function pressAndConfirm(page: Page, name: string, yes = "Hand it in"): Promise<void> {
  await press(page, name);
  await press(page.getByRole("dialog"), yes);
}

/** Opens a link to an incident, and starts it. */
export async function follow(page: Page, { url }: { url: string }, incident: object): Promise<Typist> {
  await page.goto(`${url}/web#/play?${new URLSearchParams({ ...incident })}`);
  await page.getByRole("button", { name: "Start the machine" }).press("Enter");
  await page.getByRole("status").getByText("Connected").waitFor();
  return new Typist(page);
}

export const verdictOn = (page: Page): Promise<string> => page.getByRole("region", { name: "Verdict" }).innerText();

/** A command may have several lines, which a browser does not type. Its output is set aside. */
export const asOneLine = (command: string): string =>
  `eval "$(echo ${Buffer.from(command).toString("base64")} | base64 -d)" >/tmp/output`;

/** The console's terminal, as a person sees it. */
export class Typist {
  #commands = 0;

  constructor(
    private readonly page: Page,
    private readonly frame: Page | FrameLocator = page,
  ) {}

  sees(text: string | RegExp): Promise<void> {
    return this.frame.locator(".xterm-rows > div:visible").filter({ hasText: text }).first().waitFor();
  }

  /** Waits until the terminal takes keys, and gives it the focus. */
  async ready(): Promise<void> {
    await this.frame.getByRole("status").getByText("Connected").waitFor();
    await this.frame.locator('.screen[aria-busy="false"]:visible').waitFor();
    await this.sees(/root@\S+#/);
    await this.frame.getByRole("textbox", { name: "Terminal input" }).focus();
  }

  async enter(line: string): Promise<void> {
    await this.page.keyboard.insertText(line);
    await this.page.keyboard.press("Enter");
  }

  /** Waits for the command's end. */
  async run(command: string): Promise<void> {
    const number = ++this.#commands;
    await this.enter(`{ ${command}; } </dev/null; echo ended-$((${number}))`);
    await this.sees(`ended-${number}`);
  }
}

async function listening(server: HttpServer): Promise<number> {
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

export interface Proxy {
  readonly url: string;
  /** Paths that were asked for outside the prefix. */
  readonly strays: string[];
  /** Breaks every WebSocket and refuses new ones, until the function returned is called. */
  cut(): () => void;
  /** Passes nothing more on the WebSockets that are open, and closes none. It refuses new ones likewise. */
  stall(): () => void;
}

/** Serves `target` under a path prefix, which it takes off. */
export async function proxyAt(prefix: string, target: { url: string }): Promise<Proxy> {
  const { hostname, port } = new URL(target.url);
  const [strays, sockets] = [[] as string[], new Set<Socket>()];
  let isCut = false;
  const inside = (url = ""): string | undefined => {
    if (url.startsWith(`${prefix}/`)) return url.slice(prefix.length);
    strays.push(url);
  };
  const server = createServer(({ url, method, headers }, response) => {
    const path = inside(url);
    if (!path) return void response.writeHead(404).end();
    request({ hostname, port, path, method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers)),
    )
      .on("error", () => response.destroy())
      .end();
  });
  server.on("upgrade", ({ url, headers }, browser: Socket) => {
    const path = inside(url);
    if (!path || isCut) return void browser.destroy();
    const upstream = connect(Number(port), hostname);
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    upstream.write(`GET ${path} HTTP/1.1\r\n${lines.join("")}\r\n`);
    browser.pipe(upstream).pipe(browser);
    for (const socket of [browser, upstream]) sockets.add(socket.on("error", () => {}));
  });
  const cut = (): (() => void) => {
    isCut = true;
    for (const socket of sockets) socket.destroy();
    return mend;
  };
  const mend = (): void => {
    isCut = false;
  };
  const stall = (): (() => void) => {
    isCut = true;
    for (const socket of sockets) socket.unpipe();
    return mend;
  };
  onTestFinished(() => void cut());
  return { url: `http://127.0.0.1:${await listening(server)}${prefix}`, strays, cut, stall };
}

/** The address of another site, whose page holds `url` in a sandboxed frame. */
export async function siteFraming(url: string): Promise<string> {
  const page = `<!doctype html><body style="margin: 0"><iframe src="${url}" style="width: 100%; height: 98vh; border: 0"
    sandbox="allow-forms allow-same-origin allow-scripts"></iframe>`;
  const server = createServer((_request, response) =>
    response.writeHead(200, { "content-type": "text/html" }).end(page),
  );
  return `http://localhost:${await listening(server)}/`;
}
