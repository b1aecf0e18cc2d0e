// Elements are built here and nowhere else, and a string only ever becomes a text node.

export type Child = Node | string | number | false | null | undefined | readonly Child[];
type Attributes = Readonly<Record<string, string | number | boolean | undefined>>;
type Tags = HTMLElementTagNameMap;

function nodesOf(child: Child): (Node | string)[] {
  if (child === false || child === null || child === undefined) return [];
  if (typeof child === "string" || typeof child === "number") return [String(child)];
  return child instanceof Node ? [child] : child.flatMap(nodesOf);
}

export function fill<Parent extends Element>(parent: Parent, ...children: Child[]): Parent {
  const fragment = document.createDocumentFragment();
  for (const node of nodesOf(children)) fragment.append(node);
  parent.replaceChildren(fragment);
  return parent;
}

function dress<Made extends Element>(element: Made, attributes: Attributes, children: Child[]): Made {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, children);
}

/** A string in place of the attributes is the class. */
export function h<Tag extends keyof Tags>(
  tag: Tag,
  attributes: Attributes | string = {},
  ...children: Child[]
): Tags[Tag] {
  const named = typeof attributes === "string" ? { class: attributes || undefined } : attributes;
  return dress(document.createElement(tag), named, children);
}

export function svg(tag: keyof SVGElementTagNameMap, attributes: Attributes, ...children: Child[]): SVGElement {
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(label: Child, onClick: () => unknown, style = ""): HTMLButtonElement {
  const made = h("button", { type: "button", class: style || undefined }, label);
  made.addEventListener("click", onClick);
  return made;
}

export function field(label: string, control: HTMLElement, hint?: string): HTMLElement {
  return h("label", "field", h("span", {}, label), control, hint && h("small", {}, hint));
}

/** Options by value. */
export function select(options: Readonly<Record<string, string>>, chosen?: string): HTMLSelectElement {
  const option = ([value, label]: [string, string]) => h("option", { value, selected: value === chosen }, label);
  return h("select", {}, Object.entries(options).map(option));
}

export function form(style: string, onSubmit: () => unknown, ...children: Child[]): HTMLFormElement {
  const made = h("form", style, children);
  made.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit();
  });
  return made;
}

/** Leaves the text alone if it is the same, so that a selection in it survives. */
export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

export function found(selector: string): HTMLElement {
  const element = document.querySelector<HTMLElement>(selector);
  if (!element) throw new Error(`The page has no ${selector}.`);
  return element;
}
