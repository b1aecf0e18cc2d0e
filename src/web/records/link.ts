import type { ConsoleInfo } from "../../protocol/console.ts";
import { type Child, h } from "../dom.ts";
import { addressOf } from "../view.ts";

export const addressOfRecords = (task: string): string => addressOf("review", { records: task });

export const hasRecords = ({ tasks }: ConsoleInfo, task: string): boolean =>
  tasks.some(({ id, hasRecords }) => id === task && hasRecords);

/** Nothing for a live task. */
export function recordsLink(info: ConsoleInfo, task: string): Child {
  return hasRecords(info, task) && h("a", { href: addressOfRecords(task) }, "Open the dashboard");
}
