import type { WebSocket } from "ws";
import { z } from "zod";
import { CLOSE_NORMAL } from "../../protocol/close-codes.ts";
import { type PlayEvent, PlayRequest, type Standing } from "../../protocol/console.ts";
import { parse } from "../../protocol/errors.ts";
import type { Client } from "../client.ts";
import type { Context } from "../context.ts";
import { asGymError, parseJson } from "../failures.ts";
import { keepAlive } from "../routes/channel.ts";
import { closeCodeOf } from "../routes/sockets.ts";
import type { Session } from "../sessions/session.ts";
import { consoleSessionId } from "../sessions/session-ids.ts";
import { Seat } from "./seat.ts";
import type { Station } from "./station.ts";

const Query = z.object({ session_id: z.string(), host: z.string().max(63).optional() });
const seats = new WeakMap<Session, Seat>();

/** `/web/seat?session_id=`: how a session stands, without taking it over or keeping it alive. */
export function standingOf(query: unknown, { sessions }: Context): Standing {
  const session = sessions.find(consoleSessionId(parse(Query, query, "query").session_id));
  return (session && seats.get(session)?.standing) ?? { phase: "empty" };
}

/** `/web/play?session_id=&host=`: a terminal, on a session that outlives the socket. A newer socket takes it over. */
export function servePlaySocket(socket: WebSocket, query: unknown, client: Client, context: Context): void {
  const failure = (error: unknown): PlayEvent => ({ type: "error", error: asGymError(error, context.log).toWire() });
  let session: Session;
  let seat: Seat;
  let station: Station;
  try {
    const { session_id, host } = parse(Query, query, "query");
    session = context.sessions.open(client, consoleSessionId(session_id));
    seat = seats.get(session) ?? new Seat(session, context);
    seats.set(session, seat);
    station = seat.attach(socket, host);
  } catch (error) {
    socket.send(JSON.stringify(failure(error)));
    socket.close(CLOSE_NORMAL);
    return;
  }

  const hangUp = (): void => socket.close(closeCodeOf(session.closed.reason));
  session.closed.addEventListener("abort", hangUp);
  socket.once("close", () => session.closed.removeEventListener("abort", hangUp));
  keepAlive(socket, context.keepaliveS);
  socket.on("message", (bytes: Buffer, isBinary) => {
    if (!station.display.isOn(socket) || session.closed.aborted) return;
    try {
      if (isBinary) seat.type(station, bytes);
      else seat.obey(station, parse(PlayRequest, parseJson(bytes.toString()), "frame"));
    } catch (error) {
      station.display.tell(failure(error));
    }
  });
}
