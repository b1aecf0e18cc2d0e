import { soak } from "./soak.ts";

soak({ suite: "full", episodes: Number(process.env.SOAK_EPISODES ?? 20_000), clients: 16 });
