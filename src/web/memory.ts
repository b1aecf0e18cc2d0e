import { SHAREABLE_BASE } from "./server.ts";

/**
 * A value that survives a reload. A browser that blocks third-party cookies denies a framed page its storage too, and
 * allows it only a cookie that is tied to the framing site.
 */
export class Remembered {
  #value: string | undefined;

  /** The name and the values must be fit for a cookie. */
  constructor(
    private readonly storage: "sessionStorage" | "localStorage",
    private readonly name: string,
  ) {
    try {
      this.#value = window[storage].getItem(this.#key) ?? undefined;
    } catch {
      this.#value = new RegExp(`(?:^|; )${name}=([^;]+)`).exec(document.cookie)?.[1];
    }
  }

  get value(): string | undefined {
    return this.#value;
  }

  set value(value: string | undefined) {
    this.#value = value;
    try {
      if (value === undefined) window[this.storage].removeItem(this.#key);
      else window[this.storage].setItem(this.#key, value);
    } catch {
      // biome-ignore lint/suspicious/noDocumentCookie: the newer API is asynchronous, and not in every browser
      document.cookie = `${this.name}=${value ?? ""}; Path=${location.pathname}; Secure; SameSite=None; Partitioned`;
    }
  }

  /** One site may have several servers, each under its own prefix. */
  get #key(): string {
    return `${this.name} ${new URL(SHAREABLE_BASE).pathname}`;
  }
}

/** Work in progress that survives a reload of this tab, if the browser has room for it. */
export class Draft<Value> {
  readonly #key: string;

  constructor(name: string) {
    this.#key = `rootgym-${name} ${new URL(SHAREABLE_BASE).pathname}`;
  }

  read(): Value | undefined {
    try {
      return JSON.parse(sessionStorage.getItem(this.#key) ?? "null") ?? undefined;
    } catch {
      return undefined;
    }
  }

  /** False if it was not kept. */
  write(value: Value | undefined): boolean {
    try {
      sessionStorage.removeItem(this.#key);
      if (value !== undefined) sessionStorage.setItem(this.#key, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  }
}
