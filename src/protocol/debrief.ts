// What a person is shown of an incident besides its ticket and its verdict. No agent gets any of it.

/** A site as its wiki describes it, and so the same with any fault or none. */
export interface SiteMap {
  /** The bastion first. */
  readonly hosts: readonly {
    readonly name: string;
    readonly roles: readonly string[];
    readonly links: readonly { readonly network: string; readonly address: string }[];
    readonly services: readonly { readonly unit: string; readonly port: number }[];
  }[];
  readonly shop: { readonly name: string; readonly address: string };
}

/** One step of a trail. */
export interface Sighting {
  readonly command: string;
  /** Part of what it prints. */
  readonly shows: string;
  /** What follows from that, in a sentence. */
  readonly so: string;
}

export interface TracedCause {
  /** The check that it is gone. */
  readonly check: string;
  readonly host?: string;
  readonly component: string;
  readonly where: string;
  readonly why: string;
  /** The promises that it breaks. */
  readonly breaks: readonly string[];
  readonly trail: readonly Sighting[];
}

/** Given only once the episode is graded. */
export interface Debrief {
  /** By id: what each check and guard demands, which the detail of a failed one leaves out. */
  readonly claims: Readonly<Record<string, string>>;
  /** Of a site, in the order in which they come to light. */
  readonly chain: readonly TracedCause[];
  /** What gives away each piece of misleading evidence. */
  readonly exposures: readonly Sighting[];
}
