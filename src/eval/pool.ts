import pLimit from "p-limit";

/** Works on so many items at once. After a failure no more are begun, and those under way still get their chance. */
export async function inPool<T>(jobs: number, items: readonly T[], work: (item: T) => Promise<void>): Promise<void> {
  const failures: unknown[] = [];
  await pLimit(jobs).map(items, async (item) => {
    if (failures.length === 0) await work(item).catch((error) => failures.push(error));
  });
  if (failures.length > 0) throw failures[0];
}
