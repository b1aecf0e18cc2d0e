import { z } from "zod";
import { Stage } from "./reset.ts";

export const TaskInfo = z.object({
  id: z.string(),
  version: z.int(),
  aliases: z.array(z.string()),
  suites: z.array(z.string()),
  title: z.string().describe("The complaint in a line; never the cause"),
  difficulty: z.enum(["easy", "medium", "hard"]),
  levers: z.array(z.string()).describe("Which of deception, ticket_detail and noise a reset may give"),
  stages: z.array(Stage).describe("Those that a reset may ask for"),
});
export type TaskInfo = z.infer<typeof TaskInfo>;
