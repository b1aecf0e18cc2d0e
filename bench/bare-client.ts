import { once } from "node:events";
import WebSocket from "ws";

const STEP = JSON.stringify({ type: "step", data: { command: "/bin/true" } });

/** The least that a client can be, since it shares the cores with what it measures. It suits any OpenEnv server. */
export class BareClient {
  private constructor(private readonly socket: WebSocket) {}

  static async connect(url: string): Promise<BareClient> {
    const socket = new WebSocket(`${url.replace("http", "ws")}/ws`, { perMessageDeflate: false });
    await once(socket, "open");
    return new BareClient(socket);
  }

  /** Clients whose episodes are under way, one on each of the first seeds. */
  static async playing(
    url: string,
    count: number,
    task?: string,
    hasRoom = (): boolean => true,
  ): Promise<BareClient[]> {
    const clients: BareClient[] = [];
    for (let seed = 0; seed < count && hasRoom(); seed++) {
      const client = await BareClient.connect(url);
      await client.reset({ task, seed, max_steps: 1_000_000 });
      clients.push(client);
    }
    return clients;
  }

  /** Up to the reply to a first command, so that a reset cannot leave its work to that. */
  async reset(data: object): Promise<void> {
    await this.#ask(JSON.stringify({ type: "reset", data }));
    await this.step();
  }

  step(): Promise<void> {
    return this.#ask(STEP);
  }

  close(): void {
    this.socket.close();
  }

  async #ask(request: string): Promise<void> {
    const reply = await new Promise<string>((resolve) => {
      this.socket.once("message", (data) => resolve(String(data))).send(request);
    });
    if (!reply.includes('"exit_code":0')) throw new Error(`Unexpected reply: ${reply}`);
  }
}
