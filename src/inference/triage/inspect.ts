import { type Collector, type Item, oddLines, type Steps } from "./collector.ts";
import type { Component } from "./components.ts";
import { fileLook } from "./files.ts";
import { pathsIn, wordsIn } from "./mentions.ts";
import type { Survey } from "./survey.ts";

/** A run script names a config, which names an include or a directory. */
const MOST_FILES_A_ROUND = [20, 16, 8] as const;

/** Gathers the evidence about one component: its live state, its own files, and then whatever those refer to. */
export async function* inspect(
  collector: Collector,
  survey: Survey,
  component: Component,
  ticket: string,
): Steps<Item[]> {
  const { files, accounts, symptoms, components } = survey;
  // What is odd is worth a look even if a package put it there.
  const leadsIn = (items: readonly Item[]) => [
    ...pathsIn(items.flatMap(oddLines).join("\n")).filter((path) => /^\/(usr|etc|s?bin|lib)\/[^*]+$/.test(path)),
    ...items.flatMap((item) => files.leadsIn(withoutListing(item))),
  ];
  const isTelling = (item: Item) => oddLines(item).some((line) => wordsIn(line).has(component.name));
  const known = [...(components.get(component) ?? []), ...[...components.values()].flat().filter(isTelling)];
  const dossier = new Set(known);
  const followed = new Set<string>();

  const { inspection, followsTicket, owns } = component;
  let looks = [...inspection, ...(followsTicket ? accounts : [])];
  let leads = [
    ...leadsIn(known),
    ...files.paths.filter(owns),
    ...(followsTicket ? [...files.leadsIn(ticket), ...leadsIn(symptoms)] : []),
  ];
  for (const mostFiles of MOST_FILES_A_ROUND) {
    const paths = [...new Set(leads)].filter((path) => !followed.has(path)).slice(0, mostFiles);
    for (const path of paths) followed.add(path);
    looks.push(...paths.flatMap((path) => [fileLook(path), ...files.comparisons(path)]));
    const items = yield* collector.collect(`Inspecting ${component.name}.`, looks);
    for (const item of items) dossier.add(item);
    [looks, leads] = [[], [...leadsIn(items), ...leads]];
  }
  return [...dossier];
}

/** The lines that give a file's mode also name the directories above it, which lead nowhere. */
function withoutListing({ text }: Item): string {
  return text.replace(/^[-dlspc][-rwxsStT]{9} \d+ \S+:\S+ .*$/gm, "");
}
