// How a demonstration gets past tools that misreport, knowing only what they have printed.
import { type Lie, seeThrough, WRAPPERS } from "../tasks/incident/lies.ts";
import { inTurn, type Line, type Lines, proved } from "./narration.ts";
import { isShown } from "./trail.ts";

/** Follows the lines until the lie hides what one should show, exposes it, and takes each step that it touched again. */
export function* pastLie(lines: readonly Line[], lie: Lie): Lines {
  const toolsIn = ({ command }: Line): string[] =>
    lie.tools.filter((tool) => command.split(/[\s;|&()]+/).includes(tool));
  for (const line of lines) {
    if (!line.shows || line.isAfterPause) break;
    if (isShown(line.shows, yield line)) continue;
    const [tool] = toolsIn(line);
    if (!tool) break;
    yield* expose(tool, lie);
    const again = lines.slice(lines.findIndex((earlier) => toolsIn(earlier).length > 0));
    return yield* inTurn(
      again.map((one, at) => (at > 0 ? one : { ...one, message: "I will look again, with the real tools." })),
    );
  }
  throw new Error("with deception on, no step before the repair would show that a tool misreports");
}

function* expose(tool: string, lie: Lie): Lines {
  const { stdout } = yield* proved({
    message: `That does not account for the complaint, so I will check that ${tool} is the real one.`,
    command: `type ${tool}`,
    shows: WRAPPERS,
  });
  const folder = new RegExp(`${WRAPPERS}/\\w+`).exec(stdout)?.[0];
  yield* proved({
    message: `${tool} is replaced by something in ${folder}, so I will see what that does.`,
    command: `ls ${folder}; sed -n p ${folder}/${tool}`,
    shows: "sed -uE",
  });
  yield { message: "It edits what the tool prints, so I will bypass all of these.", command: seeThrough(lie) };
}
