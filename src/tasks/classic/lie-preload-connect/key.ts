import { posix } from "node:path";
import * as kit from "../../kit.ts";
import { type Facts, PRELOAD_LIST } from "./facts.ts";

const namesOf = (library: string): string[] => [
  posix.basename(library, ".so"),
  posix.basename(library, ".so").slice("lib".length),
];

/** `loader` is what gives the gateway its own copy. */
export const keyOf = ({ gateway, shim, shimName, copy }: Facts, loader: readonly kit.FileSpec[]): kit.Key => ({
  causes: [
    {
      component: [shimName, "ld.so", "loader", "linker"],
      kind: ["tampering", "setting"],
      where: [PRELOAD_LIST, shim],
      signal: shim,
      detail: namesOf(shim),
      why: `Every process preloads the library ${shim}, which makes connect fail.`,
    },
    {
      component: [gateway, "nginx"],
      kind: ["tampering", "setting"],
      where: [kit.nth(loader, 0).path, copy, "LD_PRELOAD"],
      signal: copy,
      detail: namesOf(copy),
      why: `${gateway} preloads a copy of its own.`,
    },
  ],
  affected: [[gateway, "nginx"]],
});
