// Writes the shop's records into a world, and lays each harm at the door of the fault that did it.
import type { HarmRecord, ShopRecord, SpanRecord } from "./run-shop.ts";
import type { PlannedFault, Schedule, Step } from "./schedule.ts";
import { isoOf, MINUTE, SECOND } from "./time.ts";
import type { Area, Database } from "./world.ts";

type Value = string | number | null;

const areaOf = (page: string): Area =>
  page.startsWith("/cart") ? "basket" : ["/search", "/product"].includes(page) ? "browsing" : "checkout";

export class Scribe {
  readonly #inserts = new Map<string, (values: Value[]) => void>();
  readonly #doneAt = new Map<Step | undefined, number>();
  readonly #hashes: string[] = [];
  #step: Step | undefined;
  /** The spans of the latest request, since the shop serves one at a time. */
  #trace: SpanRecord[] = [];

  constructor(
    private readonly db: Database,
    private readonly schedule: Schedule,
  ) {}

  write(record: ShopRecord): void {
    if (record.type === "span") this.#writeSpan(record);
    else if (record.type === "harm") this.#writeHarm(record);
    else if (record.type === "release") this.#insert("releases", record.at_us, record.service, record.hash);
    else if (record.type === "log") {
      const { at_us, service, version, severity, body, trace_id } = record;
      this.#insert("logs", null, at_us, service, version, severity, body, trace_id);
    } else if (record.type === "step") {
      this.#step = this.schedule.steps[record.index];
      this.#doneAt.set(this.#step, record.at_us);
    } else if (this.#step?.do === "commit") {
      const [{ hash, at_us, diff }, { author, message, files }] = [record, this.#step];
      this.#hashes.push(hash);
      this.#insert("commits", hash, at_us, author, message, diff);
      for (const [path, content] of Object.entries(files)) this.#insert("files", hash, path, at_us, content);
    }
  }

  finish(): void {
    for (const [id, fault] of this.schedule.faults.entries()) {
      const { kind, component, begins, why } = fault;
      const start = this.#doneAt.get(begins);
      const hash = begins.do === "release" ? this.#hashes[begins.commit] : undefined;
      if (start) this.#insert("faults", id, kind, component, hash ?? null, start, this.#endOf(fault) ?? null, why);
    }
  }

  #endOf({ begins, ends }: PlannedFault): number | undefined {
    return begins.do === "flood" ? begins.until * SECOND : this.#doneAt.get(ends);
  }

  #writeSpan(span: SpanRecord): void {
    if (this.#trace[0]?.trace_id !== span.trace_id) this.#trace = [];
    this.#trace.push(span);
    const { trace_id, span_id, parent_span_id, service, version, name, kind, start_us, end_us, error } = span;
    const outcome = [error === null ? "OK" : "ERROR", error, JSON.stringify(span.attributes)];
    const identity = [trace_id, span_id, parent_span_id, service, version, name, kind];
    this.#insert("spans", null, ...identity, start_us, end_us, ...outcome);
  }

  /** Harm that no fault explains would make a key untrue, so it ends the recording. */
  #writeHarm({ at_us, trace_id, customer, page, symptom, seen, expected }: HarmRecord): void {
    const chain = this.#failures();
    const origin = chain.at(-1);
    const signature = origin ? signatureOf(origin) : symptom;
    const suspects = this.schedule.faults.filter((fault) => {
      // A flood has used up the minute in which it ends.
      const end = (this.#endOf(fault) ?? at_us) + (fault.kind === "flood" ? 2 * MINUTE : 0);
      return this.#doneAt.has(fault.begins) && at_us <= end && fault.signatures.includes(signature);
    });
    const [fault] = suspects;
    if (!fault || suspects.length > 1) {
      const harm = `${signature} on ${page} at ${isoOf(at_us)} (${origin?.error ?? `${seen} for ${expected}`})`;
      throw new Error(`${suspects.length} faults explain what a shopper met: ${harm}.`);
    }
    const wrong = origin ? chain.map(({ service }) => service) : this.#callersOf(fault.component);
    const [id, failing] = [this.schedule.faults.indexOf(fault), [...new Set(wrong)].join()];
    this.#insert("harms", id, at_us, trace_id, customer, areaOf(page), symptom, origin?.error ?? seen, failing);
  }

  /** From the root of the trace down to where its error began. */
  #failures(): SpanRecord[] {
    const chain: SpanRecord[] = [];
    for (const span of this.#trace.toReversed()) {
      const parent = chain.at(-1);
      // A service may get over one failed call, and then fail by itself.
      const isPassedOn = !parent || parent.error === span.error || parent.attributes["error.type"] === "Refusal";
      if (span.error !== null && span.parent_span_id === (parent?.span_id ?? null) && isPassedOn) chain.push(span);
    }
    return chain;
  }

  /** The service, and those through which its answer reached the shopper. */
  #callersOf(service: string): string[] {
    const chain = this.#trace.filter((span) => span.service === service).slice(-1);
    for (const span of this.#trace) if (span.span_id === chain.at(-1)?.parent_span_id) chain.push(span);
    return chain.map((span) => span.service);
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

function signatureOf({ service, attributes }: SpanRecord): string {
  if (attributes["error.type"] === "ConnectionRefusedError") return `${attributes["peer.service"]} is down`;
  return attributes["http.response.status_code"] === 503 ? "shed" : `crash in ${service}`;
}
