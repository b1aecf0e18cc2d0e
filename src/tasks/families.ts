import bootChain from "./boot-chain/task.ts";
import envShadow from "./env-shadow/task.ts";
import liePathShadow from "./lie-path-shadow/task.ts";
import liePreloadConnect from "./lie-preload-connect/task.ts";
import limitsAs from "./limits-as/task.ts";
import orphanLock from "./orphan-lock/task.ts";
import sshStrictmodes from "./ssh-strictmodes/task.ts";

/** A seed picks from a suite by position, so a new family goes at the end. */
export const FAMILIES = [sshStrictmodes, liePathShadow, liePreloadConnect, limitsAs, bootChain, orphanLock, envShadow];
