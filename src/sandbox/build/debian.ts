import { fileURLToPath } from "node:url";

const WITH_MMDEBSTRAP = fileURLToPath(new URL("with-mmdebstrap.sh", import.meta.url));

/** The command for a recipe that fetches Debian. */
export const fetchingDebian = (script: string, ...args: string[]): string[] => [
  "sh",
  WITH_MMDEBSTRAP,
  "sh",
  script,
  ...args,
];

/** The packages that apt, by a failed build's output, did not find. */
export function unknownPackages(output: string): string[] {
  const complaints = /^E: (?:Unable to locate package (\S+)|Package '(\S+)' has no installation candidate)$/gm;
  return [...output.matchAll(complaints)].map(([, absent, virtual]) => absent ?? virtual ?? "");
}
