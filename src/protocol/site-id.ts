/** What the id of a built-in site says of it. A stored run and a split's row hold no more of a task than its id. */
export function siteOf(task: string): { level: number; isHeldOut: boolean } | undefined {
  const [, level, heldOut] = /^site-(\d)(-held-out)?(?:\.|$)/.exec(task) ?? [];
  return level ? { level: Number(level), isHeldOut: heldOut !== undefined } : undefined;
}
