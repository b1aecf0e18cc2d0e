// Writes the shop's records into a world, and lays each harm at the door of the fault that did it.
import type { Schedule } from "./plan/schedule.ts";
import { AFTERMATH, type Deed, type PlannedFault, type Step } from "./plan/steps.ts";
import type { HarmRecord, ShopRecord } from "./run-shop.ts";
import { isoOf, SECOND } from "./time.ts";
import type { Area, CauseName, Database } from "./world.ts";

type Value = string | number | null;

const areaOf = (page: string): Area =>
  page.startsWith("/cart") ? "basket" : ["/search", "/product"].includes(page) ? "browsing" : "checkout";

export class Scribe {
  readonly #inserts = new Map<string, (values: Value[]) => void>();
  readonly #doneAt = new Map<Step | undefined, number>();
  /** By the ids that the schedule has for commits. */
  readonly #hashes = new Map<string, string>();
  #step: Step | undefined;

  constructor(
    private readonly db: Database,
    private readonly schedule: Schedule,
  ) {}

  write(record: ShopRecord): void {
    if ("row" in record) this.#insert(`${record.type}s`, null, ...record.row);
    else if (record.type === "harm") this.#writeHarm(record);
    else if (record.type === "release") this.#insert("releases", record.at_us, record.service, record.hash);
    else if (record.type === "step") {
      this.#step = this.schedule.steps[record.index];
      this.#doneAt.set(this.#step, record.at_us);
    } else if (this.#step?.do === "commit") {
      const [{ hash, at_us, diff, files }, { id, author, message }] = [record, this.#step];
      this.#hashes.set(id, hash);
      this.#insert("commits", hash, at_us, author, message, diff);
      for (const [path, content] of Object.entries(files)) this.#insert("files", hash, path, at_us, content);
    }
  }

  finish(): void {
    const nameOf = ({ kind, component, id }: Deed): CauseName => ({
      kind,
      component,
      hash: id ? (this.#hashes.get(id) ?? id) : null,
    });
    for (const [id, fault] of this.schedule.faults.entries()) {
      const [{ kind, component, hash }, start, end] = [
        nameOf(fault),
        this.#doneAt.get(fault.begins),
        this.#endOf(fault),
      ];
      const also = JSON.stringify(fault.also.map(nameOf));
      if (start) this.#insert("faults", id, kind, component, hash, start, end ?? null, fault.why, also, fault.shape);
    }
  }

  #endOf({ begins, ends }: PlannedFault): number | undefined {
    return begins.do === "flood" ? begins.until * SECOND : this.#doneAt.get(ends);
  }

  /** Harm that no fault explains, or that two could, would make a key untrue. So it ends the recording. */
  #writeHarm(harm: HarmRecord): void {
    const { at_us, trace_id, customer, page, symptom, signal, signature, options, failing, callers } = harm;
    const suspects = this.schedule.faults.filter(
      (fault) =>
        this.#doneAt.has(fault.begins) &&
        at_us <= (this.#endOf(fault) ?? at_us) + AFTERMATH * SECOND &&
        fault.signatures.includes(signature) &&
        (fault.scope === undefined || options.includes(fault.scope)),
    );
    const [fault] = suspects;
    if (!fault || suspects.length > 1) {
      const met = `${signature} on ${page} at ${isoOf(at_us)} (${[`${signal} for ${harm.expected}`, ...options].join(", ")})`;
      throw new Error(`${suspects.length} faults explain what a shopper met: ${met}.`);
    }
    // A wrong answer reached the shopper through the service's callers.
    const wrong = new Set(
      failing.length > 0 ? failing : [fault.service in callers ? fault.service : this.schedule.shop.names.storefront],
    );
    for (const service of wrong) if (callers[service]) wrong.add(callers[service]);
    const id = this.schedule.faults.indexOf(fault);
    const met = [areaOf(page), symptom, signal, [...wrong].join(), Number(harm.is_located)];
    this.#insert("harms", id, at_us, trace_id, customer, ...met);
  }

  #insert(table: string, ...values: Value[]): void {
    let insert = this.#inserts.get(table);
    if (!insert) {
      const statement = this.db.prepare(`INSERT INTO ${table} VALUES (${values.map(() => "?").join()})`);
      insert = (row) => statement.run(...row);
      this.#inserts.set(table, insert);
    }
    insert(values);
  }
}
