import { readFileSync } from "node:fs";

const CAP_SYS_ADMIN = 1n << 21n;
const capabilities = /^CapEff:\s*(\w+)/m.exec(readFileSync("/proc/self/status", "utf8"))?.[1] ?? "0";

export const CAN_RUN_NATIVE = (BigInt(`0x${capabilities}`) & CAP_SYS_ADMIN) !== 0n;

/** The host under test. It is named, so that a broken native host cannot pass by falling back on the other. */
export const SANDBOX = process.env.TEST_SANDBOX === "vm" || !CAN_RUN_NATIVE ? "vm" : "native";
