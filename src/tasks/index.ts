import { Catalogue } from "./catalogue.ts";
import sshStrictmodes from "./ssh-strictmodes/task.ts";

/** A seed picks from a suite by position, so new tasks go at the end. */
export const TASKS = new Catalogue([sshStrictmodes]);
