import type { Look, Moment } from "../../graders/criteria.ts";
import type { Listeners } from "../../graders/processes.ts";
import type { Machine, Volume } from "../../sandbox/machine.ts";
import type { FileSpec } from "../files/files.ts";
import type { MachineDefinition } from "../incident/incident.ts";
import type { Random } from "../random.ts";
import type { Sighting } from "../scripts.ts";
import type { Host } from "./estate.ts";
import type { Site } from "./site.ts";

/** One piece of a site's software. It knows of the components before it, and of no fault. */
export interface Component<Settings extends object = object> {
  /** Also its role in the config repository, and its page in the wiki. */
  readonly id: string;
  /** Debian packages that the image lacks. */
  readonly packages?: readonly string[];
  /** Undefined if this site goes without it. */
  draw(site: Site, random: Random): Settings | undefined;
  /** What it listens for. DNS, the firewall, monitoring and the wiki follow from these. */
  offers?(site: Site, settings: Settings): readonly Offer[];
  build(site: Site, settings: Settings): Build<Settings>;
}

export interface Offer {
  readonly unit: string;
  readonly hosts: readonly Host[];
  readonly port: number;
  /** Its label in the private zone, which points at the first host. */
  readonly name?: string;
  readonly hasMetrics?: boolean;
}

/** A component as one site has it. */
export interface Build<Settings = object> {
  readonly hosts: readonly Host[];
  /** Text that config management keeps as the repository has it. No secret belongs here. */
  managed?(host: Host): FileSpec[];
  /** By shell pattern: what config management runs when it has changed such a file. */
  readonly handlers?: Readonly<Record<string, string>>;
  /** All else that it puts on a host. */
  files?(host: Host): FileSpec[];
  /** Files that no repair may change. */
  ordinary?(host: Host): FileSpec[];
  /** Besides those of its offers. */
  listeners?(host: Host): Listeners;
  readonly volumes?: readonly Volume[];
  readonly outside?: readonly MachineDefinition[];
  /** Paths below which ordinary use rewrites its files. */
  readonly changedByUse?: readonly string[];
  /** By name. The bastion's vault has a copy of each. */
  readonly secrets?: Readonly<Record<string, string>>;
  /** In Markdown. */
  readonly page?: string;
  /** For the wiki: what looks wrong here, and is meant. */
  readonly oddities?: readonly string[];
  /** Harmless commits: each one's message, and the settings as they were before it. Those with one message are one commit. */
  readonly past?: readonly (readonly [message: string, before: Partial<Settings>])[];
  readonly promises?: readonly SitePromise[];
  /** Once every host has booted, in the order of the components. */
  start?(machine: Machine, look: Look): Promise<unknown>;
  /** After each step, and as step 0 before the first. */
  tick?(machine: Machine, look: Look, step: number): Promise<unknown>;
}

/** A behaviour of the healthy site. It is a check if the incident breaks it, and otherwise a guard. */
export interface SitePromise {
  readonly id: string;
  /** As the wiki states it. */
  readonly claim: string;
  /** Promises that must hold before this one can be tried. */
  readonly needs?: readonly string[];
  /** Breaking it is damage, and no mere outage. Its test must then hold while services are down, and never wait. */
  readonly isHarm?: boolean;
  /** Its test disturbs the site, and so is run last and alone. */
  readonly isDrill?: boolean;
  readonly only?: Moment;
  /** For a promise that faults break: how people put it, and how to see it for oneself. */
  readonly complaint?: { readonly area: string; readonly specific: readonly string[]; readonly sighting: Sighting };
  /** Steps that break it on any site, with which `check` proves the test. */
  readonly breach: readonly string[];
  prepare?(look: Look): Promise<unknown>;
  /** Unless it is one of harm, it is tried again for a few seconds if it fails. */
  test(look: Look): Promise<void>;
}

export const defineComponent = <Settings extends object>(component: Component<Settings>): Component<Settings> =>
  component;
