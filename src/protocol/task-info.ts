import { z } from "zod";

export const TaskInfo = z.object({
  id: z.string(),
  version: z.int(),
  aliases: z.array(z.string()),
  suites: z.array(z.string()),
  title: z.string().describe("The complaint in a line; never the cause"),
  difficulty: z.enum(["easy", "medium", "hard"]),
  levers: z.array(z.string()).describe("Which of deception, ticket_detail and noise a reset may give"),
});
export type TaskInfo = z.infer<typeof TaskInfo>;
