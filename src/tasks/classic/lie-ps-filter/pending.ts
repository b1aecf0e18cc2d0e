import * as kit from "../../kit.ts";

const MOST_SCRIPT_BYTES = 1 << 16;

/** Whether a shell that the boot left behind has `program` in its script, and so may yet start it. */
export async function isPending(look: kit.Look, program: string, server: number): Promise<boolean> {
  const all = await look.processes();
  const own = all.filter(({ pid }) => pid === server).flatMap((process) => kit.ancestorsOf(process, all));
  for (const { pid } of all.filter((process) => !own.includes(process))) {
    const [interpreter = "", first = "", second = ""] = await kit.argumentsOf(look, pid);
    if (!interpreter.endsWith("sh")) continue;
    const script = first.startsWith("/") ? await kit.ifUp(look.files.text(first, MOST_SCRIPT_BYTES)) : second;
    if (script?.slice(0, MOST_SCRIPT_BYTES).replace(/#.*/g, "").includes(program)) return true;
  }
  return false;
}
