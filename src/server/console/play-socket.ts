import type { WebSocket } from "ws";
import { z } from "zod";
import { CLOSE_NORMAL } from "../../protocol/close-codes.ts";
import { type PlayEvent, PlayRequest } from "../../protocol/console.ts";
import { parse } from "../../protocol/errors.ts";
import type { Client } from "../client.ts";
import type { Context } from "../context.ts";
import { asGymError, parseJson } from "../failures.ts";
import { keepAlive } from "../routes/channel.ts";
import { closeCodeOf } from "../routes/sockets.ts";
import type { Session } from "../sessions/session.ts";
import { consoleSessionId } from "../sessions/session-ids.ts";
import { Seat } from "./seat.ts";

const Query = z.object({ session_id: z.string() });
const seats = new WeakMap<Session, Seat>();

/** `/web/play?session_id=`: a terminal, on a session that outlives the socket. A newer socket takes it over. */
export function servePlaySocket(socket: WebSocket, query: unknown, client: Client, context: Context): void {
  const failure = (error: unknown): PlayEvent => ({ type: "error", error: asGymError(error, context.log).toWire() });
  let session: Session;
  try {
    session = context.sessions.open(client, consoleSessionId(parse(Query, query, "query").session_id));
  } catch (error) {
    socket.send(JSON.stringify(failure(error)));
    socket.close(CLOSE_NORMAL);
    return;
  }
  const seat = seats.get(session) ?? new Seat(session, context);
  seats.set(session, seat);

  const hangUp = (): void => socket.close(closeCodeOf(session.closed.reason));
  session.closed.addEventListener("abort", hangUp);
  socket.once("close", () => session.closed.removeEventListener("abort", hangUp));
  keepAlive(socket, context.keepaliveS);
  socket.on("message", (bytes: Buffer, isBinary) => {
    if (!seat.display.isOn(socket) || session.closed.aborted) return;
    try {
      if (isBinary) seat.type(bytes);
      else seat.obey(parse(PlayRequest, parseJson(bytes.toString()), "frame"));
    } catch (error) {
      seat.display.tell(failure(error));
    }
  });
  seat.attach(socket);
}
