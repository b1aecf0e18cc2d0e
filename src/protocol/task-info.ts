import { z } from "zod";
import { Levers, Stage } from "./reset.ts";

export const Machines = z.object({
  init: z.enum(["runit", "systemd"]).describe("What runs their services"),
  count: z.int().min(1).describe("The most that the agent can enter. An episode takes as many of a server's slots"),
});
export type Machines = z.infer<typeof Machines>;

export const TaskInfo = z.object({
  id: z.string(),
  version: z.int(),
  aliases: z.array(z.string()),
  suites: z.array(z.string()),
  title: z.string().describe("The complaint in a line; never the cause"),
  difficulty: z.enum(["easy", "medium", "hard"]),
  levers: z.array(z.string()).describe("Which of deception, ticket_detail and noise a reset may give"),
  stages: z.array(Stage).describe("Those that a reset may ask for"),
  machines: Machines.optional().describe("Absent for a recorded incident"),
  max_steps: z.int().min(1).optional().describe("Its own default, if it has one"),
  default_levers: Levers.optional().describe("What a reset gets unless it asks otherwise"),
  level: z.int().min(1).optional().describe("Of a site, from 1 to 5"),
});
export type TaskInfo = z.infer<typeof TaskInfo>;

export const slotsOf = ({ machines }: TaskInfo): number => machines?.count ?? 1;
