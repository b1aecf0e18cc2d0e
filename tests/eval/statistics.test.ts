// The expected values come from SciPy, statsmodels and exact binomial coefficients.
import { expect, test } from "vitest";
import {
  criticalT,
  estimateDifference,
  estimateShare,
  median,
  passAtK,
  type Sample,
} from "../../src/eval/statistics.ts";
import { Random } from "../../src/tasks/random.ts";

const clustered = (...families: number[][]): Sample[] =>
  families.flatMap((values, family) => values.map((value) => ({ family: String(family), value })));
const near = (...values: number[]) => values.map((value) => expect.closeTo(value, 6));

test("critical values are those of scipy.stats.t.ppf(0.975)", () => {
  expect([1, 2, 3, 4, 16, 47, 1000].map(criticalT)).toEqual(
    near(12.7062047, 4.3026527, 3.1824463, 2.7764451, 2.1199053, 2.0117405, 1.9623391),
  );
});

test("with families of one size, the interval is that of statsmodels' clustered OLS", () => {
  const samples = clustered([1, 1, 1], [0, 0, 0], [1, 0, 1], [0, 0.5, 0], [1, 1, 0.5], [0, 0, 1], [1, 1, 1], [0, 0, 0]);
  expect(estimateShare(samples)).toEqual({
    mean: 0.5,
    standard_error: expect.closeTo(0.15105449, 6),
    interval: near(0.14281288, 0.85718712),
    samples: 24,
    families: 8,
  });
});

test("with families of any size the error is the jackknife's, and the interval stays on the scale", () => {
  expect(estimateShare(clustered([1, 1, 1, 1], [0, 0], [1, 0, 0.5], [0], [0]))).toMatchObject({
    mean: 0.5,
    standard_error: expect.closeTo(0.28139415, 6),
    interval: [0, 1],
  });
});

test("families that all agree give Clopper and Pearson's bound, however many episodes each has", () => {
  const all = (value: number) => clustered(...Array(17).fill(Array(50).fill(value)));
  expect(estimateShare(all(0))?.interval).toEqual(near(0, 0.19506432));
  expect(estimateShare(all(1))?.interval).toEqual(near(0.80493568, 1));
  expect(estimateDifference(all(0))?.interval).toEqual(near(-0.19506432, 0.19506432));
  // One success must not make the interval narrower.
  expect(estimateShare([...all(0), { family: "0", value: 1 }])?.interval?.[1]).toBeGreaterThan(0.19506432);
});

test("one family has a mean and no interval, and none has no mean", () => {
  expect(estimateShare(clustered([1, 0, 0, 0]))).toMatchObject({ mean: 0.25, standard_error: null, interval: null });
  expect(estimateShare([])).toBeNull();
});

test("a difference with one pair to a family has the interval of scipy.stats.ttest_rel", () => {
  expect(estimateDifference(clustered([0.5], [0], [1], [-0.2], [0.4], [0.4]))?.interval).toEqual(
    near(-0.08901043, 0.78901043),
  );
});

test.each([6, 17])(
  "over %i families that differ, intervals hold the true mean about 95% of the time or more",
  (families) => {
    const random = new Random(`coverage ${families}`);
    const uniform = (): number => random.int(0, 9999) / 10_000;
    const holds = Array.from({ length: 500 }, () => {
      // Each family's chance is a uniform number cubed, whose mean is a quarter.
      const chances = Array.from({ length: families }, () => uniform() ** 3);
      const samples = clustered(
        ...chances.map((chance) => Array.from({ length: 10 }, () => Number(uniform() < chance))),
      );
      const [low = 1, high = 0] = estimateShare(samples)?.interval ?? [];
      return low <= 0.25 && 0.25 <= high;
    });
    expect(holds.filter(Boolean).length / holds.length).toBeGreaterThan(0.94);
  },
);

test("pass@k is 1 - C(n - c, k) / C(n, k)", () => {
  expect([passAtK(5, 2, 2), passAtK(10, 3, 5), passAtK(200, 7, 100)]).toEqual(near(0.7, 0.91666667, 0.99299112));
  expect([passAtK(4, 0, 4), passAtK(4, 1, 4), passAtK(4, 3, 2)]).toEqual([0, 1, 1]);
});

test("the median is by value", () => {
  expect([median([10, 9, 100]), median([4, 1, 30, 2])]).toEqual([10, 3]);
});
