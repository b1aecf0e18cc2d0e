// A site, and what its components are.
import type { Look, Moment } from "../../graders/criteria.ts";
import type { Listeners } from "../../graders/processes.ts";
import type { Machine, Volume } from "../../sandbox/machine.ts";
import type { FileSpec } from "../files/files.ts";
import type { MachineDefinition } from "../incident/incident.ts";
import { nth, type Random } from "../random.ts";
import type { Sighting } from "../scripts.ts";
import type { Estate, Host, Role } from "./estate.ts";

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
  /**
   * Harmless commits: each one's message, and the settings as they were before it. Those with one message are one commit.
   * The shop stops working if one that is "needed" is reverted.
   */
  readonly past?: readonly (readonly [message: string, before: Partial<Settings>, mark?: "needed"])[];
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
  readonly complaint?: {
    readonly area: string;
    readonly specific: readonly string[];
    readonly sighting: Sighting;
    /** Shows that the promise holds. Without it, a false alarm about it has no demonstration. */
    readonly whenWell?: Sighting;
  };
  /** Steps that break it on any site, with which `check` proves the test. */
  readonly breach: readonly string[];
  prepare?(look: Look): Promise<unknown>;
  /** Unless it is one of harm, it is tried again for a few seconds if it fails. */
  test(look: Look): Promise<void>;
}

export const defineComponent = <Settings extends object>(component: Component<Settings>): Component<Settings> =>
  component;

/** Single quotes where they will do, as a person would type it. */
export function quoted(text: string): string {
  if (!text.includes("'")) return `'${text}'`;
  return `"${text.replace(/["$`\\]/g, "\\$&")}"`;
}

/** A healthy site: an estate, and the settings of the components that it has. */
export class Site {
  readonly #settings = new Map<Component, object>();
  readonly #names = new Set<string>();
  #isDrawn = false;
  readonly #builds = new Map<Component, Build>();

  constructor(
    readonly estate: Estate,
    components: readonly Component[],
    random: Random,
  ) {
    for (const component of components) {
      const settings = component.draw(this, random.stream(component.id));
      if (settings) this.#settings.set(component, settings);
    }
    this.#isDrawn = true;
  }

  /** One that no component has picked, so that a fault's file never takes the place of an oddity's. */
  freeName(choices: readonly string[], random: Random): string {
    const name = random.pick(choices.filter((choice) => !this.#names.has(choice)));
    if (!this.#isDrawn) this.#names.add(name);
    return name;
  }

  get components(): Component[] {
    return [...this.#settings.keys()];
  }

  has(component: Component): boolean {
    return this.#settings.has(component);
  }

  of<Settings extends object>(component: Component<Settings>): Settings {
    if (!this.has(component)) throw new Error(`this site has no ${component.id}, or draws it later`);
    return this.#settings.get(component) as Settings;
  }

  /** With `changes`, as it would be with those settings. */
  build<Settings extends object>(component: Component<Settings>, changes?: Partial<Settings>): Build<Settings> {
    if (changes) return component.build(this, { ...this.of(component), ...changes });
    const build = this.#builds.get(component) ?? component.build(this, this.of(component));
    this.#builds.set(component, build);
    return build;
  }

  get builds(): Build[] {
    return this.components.map((component) => this.build(component));
  }

  get offers(): Offer[] {
    return this.components.flatMap((component) => component.offers?.(this, this.of(component)) ?? []);
  }

  get promises(): SitePromise[] {
    return this.builds.flatMap(({ promises = [] }) => promises);
  }

  promise(id: string): SitePromise {
    const promise = this.promises.find((one) => one.id === id);
    if (!promise) throw new Error(`this site makes no promise named ${id}`);
    return promise;
  }

  buildsOn(host: Host): Build[] {
    return this.builds.filter(({ hosts }) => hosts.includes(host));
  }

  /** Those that config management does not write. */
  filesOn(host: Host): FileSpec[] {
    return this.buildsOn(host).flatMap((build) => build.files?.(host) ?? []);
  }

  listenersOn(host: Host): Listeners {
    const offered = this.offers.filter(({ hosts }) => hosts.includes(host)).map(({ unit, port }) => [unit, port]);
    return Object.assign(Object.fromEntries(offered), ...this.buildsOn(host).map((build) => build.listeners?.(host)));
  }

  hosts(role: Role): Host[] {
    return this.estate.hosts.filter(({ roles }) => roles.includes(role));
  }

  /** The first. */
  host(role: Role): Host {
    return nth(this.hosts(role), 0);
  }

  get bastion(): Host {
    return this.host("bastion");
  }

  /** A step that runs the command on each of these hosts. */
  on(hosts: Host | readonly Host[], command: string): string {
    const there = (host: Host): string => (host === this.bastion ? command : `ssh ${host.name} ${quoted(command)}`);
    return [hosts].flat().map(there).join("; ");
  }
}
