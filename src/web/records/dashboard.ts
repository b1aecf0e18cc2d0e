import { button, type Child, fill, h, select } from "../dom.ts";
import { Draft } from "../memory.ts";
import { badge } from "../parts.ts";
import { chart } from "./chart.ts";
import { type Desk, dayAndTime, deskOf, during, isoOf, MINUTE, once, type Period, timeOf } from "./desk.ts";
import { Panel } from "./panel.ts";
import { Tables } from "./tables.ts";

const FIRST_METRICS = ["requests", "error_rate", "duration_ms", "app.total"];
const STEP_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 360];
const MOST_POINTS = 100;
const MOST_MARKS = 200;
const COLOURS = 10;
const ZOOM = 4;
const LEAST_PERIOD_MS = 20 * MINUTE;

/** The metrics, logs and traces of a recorded incident. They end where its agent starts. */
export function dashboard(task: string): HTMLElement {
  const [desk, panel] = [deskOf(task), new Panel()];
  void panel.show(async () => {
    const [services, metrics, { rows, now }] = await Promise.all([
      desk("list_services"),
      desk("list_metrics"),
      desk("query_metric", { metric: "requests", step_minutes: 1, limit: 1 }),
    ]);
    const whole = { since: rows[0] ? timeOf(rows[0].at) : now - LEAST_PERIOD_MS, until: now };
    const names = [
      services.rows.map(({ service }) => String(service)),
      metrics.rows.map(({ metric }) => String(metric)),
    ] as const;
    return new Board(desk, whole, ...names, new Draft(`dashboard ${task}`)).element;
  });
  return h("div", "records", panel.element);
}

/** What a reload keeps. */
interface Outlook {
  readonly period: Period;
  readonly service: string;
  readonly metrics: readonly string[];
}

class Board {
  readonly element: HTMLElement;
  readonly #service: HTMLSelectElement;
  readonly #span = badge("");
  readonly #since = h("input", { type: "datetime-local", "aria-label": "From, in UTC" });
  readonly #until = h("input", { type: "datetime-local", "aria-label": "To, in UTC" });
  readonly #charts: readonly { readonly metric: HTMLSelectElement; readonly panel: Panel }[];
  readonly #tables: Tables;
  #period: Period;
  #redraw = (): void => {};

  constructor(
    private readonly desk: Desk,
    private readonly whole: Period,
    private readonly services: readonly string[],
    metrics: readonly string[],
    private readonly outlook: Draft<Outlook>,
  ) {
    const options = (names: readonly string[]) => Object.fromEntries(names.map((name) => [name, name]));
    const kept = outlook.read();
    this.#period = kept?.period ?? whole;
    this.#tables = new Tables(desk);
    this.#service = select({ "": "Every service", ...options(services) }, kept?.service);
    this.#service.ariaLabel = "Service";
    this.#service.addEventListener("change", () => this.#refresh());
    this.#charts = (kept?.metrics ?? FIRST_METRICS).map((name) => ({
      metric: select(options(metrics), name),
      panel: new Panel(),
    }));
    const cards = this.#charts.map(({ metric, panel }) => {
      metric.ariaLabel = "Metric";
      metric.addEventListener("change", () => this.#refresh());
      return h("section", "card", metric, panel.element);
    });
    const move = (label: string, shift: number, scale: number): Child =>
      button(label, () => this.#look((this.#period.since + this.#period.until) / 2 + shift * this.#length, scale));
    const moves = [
      move("Earlier", -0.5, 1),
      move("Later", 0.5, 1),
      move("Zoom in", 0, 1 / ZOOM),
      move("Zoom out", 0, ZOOM),
    ];
    const range = h("span", "range", this.#since, "to", this.#until);
    range.addEventListener("change", () => this.#takeRange());
    const legend = services.map((service) => h("span", `key ${this.#colourOf(service)}`, service));
    const charts = h("div", "charts", cards);
    this.element = h(
      "div",
      "board",
      h(
        "div",
        "badges",
        badge(`cut at ${dayAndTime(whole.until)} UTC`, "note"),
        badge("as its agent sees it"),
        this.#span,
      ),
      h("div", "filters", this.#service, range, moves),
      h("div", "legend", legend, h("span", {}, `▾ a release, if at most ${MOST_MARKS} are in view`)),
      charts,
      this.#tables.element,
    );
    let width = 0;
    new ResizeObserver(() => {
      if (charts.clientWidth === 0 || charts.clientWidth === width) return;
      width = charts.clientWidth;
      this.#redraw();
    }).observe(charts);
    this.#refresh();
  }

  get #length(): number {
    return this.#period.until - this.#period.since;
  }

  #colourOf(service: unknown): string {
    return `colour-${this.services.indexOf(String(service)) % COLOURS}`;
  }

  #look(middle: number, scale: number): void {
    const { whole } = this;
    const length = Math.min(Math.max(this.#length * scale, LEAST_PERIOD_MS), whole.until - whole.since);
    const since = Math.max(
      whole.since,
      Math.min(Math.round((middle - length / 2) / MINUTE) * MINUTE, whole.until - length),
    );
    this.#period = { since, until: since + length };
    this.#refresh();
  }

  /** A range that is being typed may make no sense yet, and is left as it is. */
  #takeRange(): void {
    const since = Math.max(this.#since.valueAsNumber, this.whole.since);
    const until = Math.min(this.#until.valueAsNumber, this.whole.until);
    if (!(since < until)) return;
    this.#period = { since, until };
    this.#refresh();
  }

  #refresh(): void {
    const period = this.#period;
    this.outlook.write({
      period,
      service: this.#service.value,
      metrics: this.#charts.map(({ metric }) => metric.value),
    });
    for (const [input, ms] of [
      [this.#since, period.since],
      [this.#until, period.until],
    ] as const)
      if (input !== document.activeElement) input.value = isoOf(ms).slice(0, 16);
    const scope = { ...during(period), service: this.#service.value };
    const step_minutes = STEP_MINUTES.find((minutes) => this.#length / (minutes * MINUTE) <= MOST_POINTS) ?? 1440;
    const stepMs = step_minutes * MINUTE;
    // A step that the period cuts through would count too little, and look like a drop.
    const steps = {
      since: Math.ceil(period.since / stepMs) * stepMs,
      until: Math.floor(period.until / stepMs) * stepMs,
    };
    fill(this.#span, `in steps of ${step_minutes} min`);
    const marks = once(() => this.desk("list_releases", { ...scope, limit: MOST_MARKS }));
    const draws = this.#charts.map(({ metric: { value: metric }, panel }) => {
      const points = once(() =>
        this.desk("query_metric", {
          ...scope,
          ...during(steps),
          metric,
          by: "service",
          step_minutes,
          limit: 2000,
        }),
      );
      const draw = async (): Promise<Child> => {
        const [{ rows }, marked] = await Promise.all([points(), marks()]);
        // Marks for only a part of the period would mislead.
        const releases = marked.next_page ? [] : marked.rows;
        const colourOf = (service: unknown): string => this.#colourOf(service);
        const onPick = (at: number): void => this.#look(at, 1 / ZOOM);
        return chart({
          metric,
          rows,
          releases,
          period,
          stepMs,
          width: panel.element.clientWidth || 500,
          colourOf,
          onPick,
        });
      };
      return () => panel.show(draw);
    });
    this.#redraw = () => {
      for (const draw of draws) void draw();
    };
    this.#redraw();
    this.#tables.narrow(scope);
  }
}
