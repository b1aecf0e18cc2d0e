import { once } from "node:events";
import WebSocket from "ws";

const STEP = JSON.stringify({ type: "step", data: { command: "/bin/true" } });

/** The same bare client for both servers. Each socket sends its next step as soon as the last returns. */
export class StepLoad {
  private constructor(private readonly sockets: WebSocket[]) {}

  static async connect(url: string, connections: number): Promise<StepLoad> {
    const sockets: WebSocket[] = [];
    for (let seed = 0; seed < connections; seed++) {
      const socket = new WebSocket(`${url.replace("http", "ws")}/ws`, { perMessageDeflate: false });
      await once(socket, "open");
      await ask(socket, JSON.stringify({ type: "reset", data: { seed, max_steps: 1_000_000 } }));
      sockets.push(socket);
    }
    return new StepLoad(sockets);
  }

  async stepsPerSecond(seconds: number): Promise<number> {
    const start = performance.now();
    let steps = 0;
    const drive = async (socket: WebSocket): Promise<void> => {
      for (; performance.now() - start < seconds * 1000; steps++) await ask(socket, STEP);
    };
    await Promise.all(this.sockets.map(drive));
    return steps / ((performance.now() - start) / 1000);
  }

  close(): void {
    for (const socket of this.sockets) socket.close();
  }
}

async function ask(socket: WebSocket, request: string): Promise<void> {
  socket.send(request);
  const reply = String((await once(socket, "message"))[0]);
  if (!reply.includes('"exit_code":0')) throw new Error(`Unexpected reply: ${reply}`);
}
