import { openGym } from "./gym.ts";

/** Builds the image before any test's clock is running, and shows the progress. */
export async function setup(): Promise<void> {
  const gym = await openGym({ progress: console.error });
  await gym.close();
}
