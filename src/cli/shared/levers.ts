import { type Command, Option } from "commander";
import { Levers } from "../../protocol/reset.ts";

export interface LeverFlags extends Omit<Levers, "ticket_detail"> {
  readonly ticketDetail?: Levers["ticket_detail"];
}

export const leverOptions = (): Option[] => [
  new Option("--deception <value>", "whether the tools misreport too").choices(Levers.shape.deception.unwrap().options),
  new Option("--ticket-detail <value>", "how much the ticket says").choices(
    Levers.shape.ticket_detail.unwrap().options,
  ),
  new Option("--noise", "add red herrings"),
  new Option("--no-noise", "add none"),
];

export const stagesOption = (): Option =>
  new Option("--stages <list>", "diagnosis, mitigation, or both with a comma (default: mitigation)").argParser((list) =>
    list.split(",").map((stage) => stage.trim()),
  );

export function withLeverFlags(command: Command): Command {
  for (const option of leverOptions()) command.addOption(option);
  return command;
}

export const leversOf = ({ deception, ticketDetail, noise }: LeverFlags): Levers => ({
  deception,
  ticket_detail: ticketDetail,
  noise,
});

/** Only those that a flag asks for, so that the others leave a row's own in place. */
export const givenLevers = (flags: LeverFlags): Levers =>
  Object.fromEntries(Object.entries(leversOf(flags)).filter(([, value]) => value !== undefined));
