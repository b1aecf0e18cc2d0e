import { executable, type FileSpec, file, template } from "../../files/files.ts";

export const MICROWEB_PATH = "/usr/local/lib/python3.11/dist-packages/microweb.py";
const LIBRARY = file(MICROWEB_PATH, template(import.meta.url, "microweb.py")());

/**
 * A Python program that can `import microweb`, a threaded HTTP server and client. It starts in half the time of
 * http.server, which every reset and every grading would pay.
 */
export const pythonProgram = (path: string, source: string): FileSpec[] => [
  LIBRARY,
  executable(path, source.startsWith("#!") ? source : `#!/usr/bin/python3\n${source}`),
];
