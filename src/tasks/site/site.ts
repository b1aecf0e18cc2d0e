import type { Listeners } from "../../graders/processes.ts";
import { nth, type Random } from "../random.ts";
import type { Build, Component, Offer, SitePromise } from "./component.ts";
import type { Estate, Host, Role } from "./estate.ts";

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
