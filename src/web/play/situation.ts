import type { Standing } from "../../protocol/console.ts";
import { button, type Child, h } from "../dom.ts";
import type { LineState } from "./line.ts";

/** A word for the terminal's bar, its tone, and what covers the screen. */
export interface Situation {
  readonly word: string;
  readonly tone: string;
  readonly cover?: Child;
}

interface Facts {
  readonly standing: Standing;
  readonly line: LineState;
  readonly isRestoring: boolean;
  readonly isEmulated: boolean;
  readonly isSite: boolean;
  reconnect(): void;
  retry(): void;
}

const say = (title: string, text: string, ...more: Child[]): Child => [h("h2", {}, title), h("p", {}, text), more];
const busy = (title: string, text: string, ...more: Child[]): Child => [h("div", "spinner"), say(title, text, more)];
const covered = (word: string, tone: string, cover: Child): Situation => ({ word, tone, cover });

/** What follows the first sentence is for whoever runs the server. */
const withoutAdvice = (message: string): string => message.replace(/\. .*/s, ".");

export function situationOf({ standing, line, isRestoring, isEmulated, isSite, reconnect, retry }: Facts): Situation {
  if (standing.phase === "graded") return { word: "Graded", tone: "soft" };
  if (standing.phase === "lost") return covered("Gone", "bad", say("The machine is gone", standing.error.message));
  if (line === "taken") {
    const fetch = button("Bring it here", reconnect, "primary");
    return covered("Elsewhere", "fair", say("Open in another tab", "A machine is shown in one tab at a time.", fetch));
  }
  if (line === "lost") {
    const text = "Trying again. The last keys may not have arrived. The server keeps a machine until its idle limit.";
    return covered(
      "Reconnecting",
      "bad",
      busy("The connection is lost", text, button("Try now", reconnect, "primary")),
    );
  }
  if (standing.phase === "playing") return { word: "Connected", tone: "good" };
  if (standing.phase === "grading")
    return covered("Grading", "fair", busy("Grading", "The grader is looking at your work."));
  if (standing.phase === "empty" && standing.error) {
    const { code, message } = standing.error;
    const patience = h("p", {}, "This page keeps asking for one.");
    return code === "CAPACITY_REACHED"
      ? covered("Waiting", "fair", busy("No machine is free", withoutAdvice(message), patience))
      : covered("Failed", "bad", say("The machine did not start", message, button("Try again", retry, "primary")));
  }
  if (isRestoring) return covered("Connecting", "fair", busy("Finding your machine", ""));
  const firstSite = "A server's first site may have to build its image, which takes some minutes.";
  if (isSite) return covered("Booting", "fair", busy("Booting a site", firstSite));
  const text = isEmulated ? "It runs in a QEMU guest, so this can take several seconds." : "Its services are starting.";
  return covered("Booting", "fair", busy("Booting a machine", text));
}
