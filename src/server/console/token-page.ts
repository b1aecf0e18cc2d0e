// What a browser gets in place of the console when the server needs its token, as after following a copied link.
import { createHash } from "node:crypto";
import type { FastifyReply } from "fastify";

/** The part of the address after # never reaches a server, so only a script can keep it. */
const SCRIPT = String.raw`
document.forms[0].addEventListener("submit", (event) => {
  event.preventDefault();
  const prefix = location.pathname.replace(/(\/t\/[^/]*)?\/(web\/?)?$/i, "");
  const token = encodeURIComponent(document.querySelector("input").value.trim());
  const address = location.origin + prefix + "/t/" + token + "/web";
  if (address === location.origin + location.pathname) location.reload();
  else location.assign(address + location.hash);
});`;

const POLICY = [
  "default-src 'none'",
  `script-src 'sha256-${createHash("sha256").update(SCRIPT).digest("base64")}'`,
  "style-src 'unsafe-inline'",
  "form-action 'none'",
  "frame-ancestors 'self'",
].join("; ");

const pageOf = (wasWrong: boolean): string => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>rootgym</title>
<style>
  :root { color-scheme: light dark; font: 16px / 1.5 system-ui, sans-serif; }
  form { display: grid; gap: 0.8rem; max-width: 24rem; margin: 15vh auto; padding: 0 1rem; }
  h1, p { margin: 0; } h1 { font-size: 1.4rem; } label { display: grid; } input, button { padding: 0.5rem; font: inherit; }
</style>
<form>
  <h1>This server needs its token</h1>
  <p>${wasWrong ? "That token was not accepted." : "Links leave it out. Whoever runs the server has it."}</p>
  <label>Token <input type="password" required autofocus autocomplete="off"></label>
  <button>Open the console</button>
</form>
<script>${SCRIPT}</script>
</html>
`;

export function sendTokenPage(reply: FastifyReply, wasWrong: boolean): FastifyReply {
  const headers = { "content-security-policy": POLICY, "www-authenticate": "Bearer", "cache-control": "no-store" };
  return reply.code(401).headers(headers).type("text/html; charset=utf-8").send(pageOf(wasWrong));
}
