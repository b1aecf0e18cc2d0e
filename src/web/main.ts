import type { ConsoleInfo } from "../protocol/console.ts";
import { ConnectView } from "./connect.ts";
import { button, fill, found, h } from "./dom.ts";
import { Remembered } from "./memory.ts";
import { notice } from "./parts.ts";
import { PlayView } from "./play/view.ts";
import type { Subject } from "./review/subject.ts";
import { ReviewView } from "./review/view.ts";
import { ask, messageOf } from "./server.ts";
import { addressOf, type View } from "./view.ts";
import { WatchView } from "./watch/view.ts";

function offerThemes(): void {
  const theme = new Remembered("localStorage", "rootgym-theme");
  const { dataset } = document.documentElement;
  if (theme.value) dataset.theme = theme.value;
  found("#theme").addEventListener("click", () => {
    const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = theme.value = isDark ? "light" : "dark";
  });
}

function showViews(info: ConsoleInfo): void {
  const review = new ReviewView(info);
  const openReview = (subject: Subject): void => {
    review.open(subject, location.hash || addressOf("play"));
    location.hash = addressOf("review");
  };
  const views = new Map<string, View>([
    ["play", new PlayView(info, openReview)],
    ["watch", new WatchView(openReview)],
    ["review", review],
    ["connect", new ConnectView(info)],
  ]);
  fill(
    found("main"),
    [...views.values()].map(({ element }) => element),
  );

  const route = (): void => {
    const [, asked = "", query = ""] = /^#\/(\w+)\??(.*)$/.exec(location.hash) ?? [];
    const current = views.has(asked) ? asked : "play";
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    for (const [name, view] of views) {
      view.element.hidden = name !== current;
      const link = found(`nav a[href="#/${name}"]`);
      link.ariaCurrent = name === current ? "page" : null;
      if (name === current) document.title = `${link.textContent} · rootgym`;
      else view.hide?.();
    }
    views.get(current)?.show(new URLSearchParams(query));
  };
  addEventListener("hashchange", route);
  route();
}

async function load(): Promise<void> {
  const info = await ask<ConsoleInfo>("web/info").catch((error) => {
    fill(found("main"), h("div", "page", notice("bad", h("span", {}, messageOf(error)), button("Try again", load))));
  });
  if (info) showViews(info);
}

offerThemes();
void load();
