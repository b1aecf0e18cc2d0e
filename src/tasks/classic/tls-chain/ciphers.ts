import { connect } from "node:tls";
import * as kit from "../../kit.ts";

/** Those that do not encrypt, or prove no name. Nothing else below TLS 1.2 works with the sites' Ed25519 keys. */
const WEAK = { ciphers: "eNULL:aNULL:@SECLEVEL=0", minVersion: "TLSv1", maxVersion: "TLSv1.2" } as const;

export async function demandNoWeakCipher(
  look: kit.Look,
  { host, port }: { host: string; port: number },
): Promise<void> {
  const socket = await look.connect({ port });
  try {
    let verdict: "taken" | "refused" | undefined;
    const settle = (as: typeof verdict) => () => {
      verdict ??= as;
    };
    connect({ socket, servername: host, ca: [], rejectUnauthorized: false, ...WEAK })
      .once("secureConnect", settle("taken"))
      .on("error", settle("refused"))
      .once("close", settle("refused"));
    const found = await kit.until(look, "the handshake", async () => verdict);
    kit.demand(found === "refused", `${host} takes a cipher that protects nothing.`);
  } finally {
    socket.destroy();
  }
}
