/** One tab of the console. It is made once and keeps its state while another is shown. */
export interface View {
  readonly element: HTMLElement;
  /** Also called when only the address's parameters have changed. */
  show(parameters: URLSearchParams): void;
  hide?(): void;
}

export function addressOf(view: string, parameters: Readonly<Record<string, string>> = {}): string {
  const query = String(new URLSearchParams(parameters));
  return `#/${view}${query && `?${query}`}`;
}

/** Changes the address without showing it anew. */
export function rewriteAddress(address: string): void {
  history.replaceState(null, "", address);
}
