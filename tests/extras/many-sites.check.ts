import { soak } from "./soak.ts";

soak({ suite: "site", episodes: Number(process.env.SOAK_EPISODES ?? 3000), clients: 4 });
