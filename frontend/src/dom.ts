/** DOM helpers. Strings are always inserted as text, never as HTML. */

type Child = Node | string | false | null | undefined;

const MIN_DISPLAYED_FRACTION = 0.001;
const TOAST_DURATION_MS = 3500;
const ACTION_TOAST_DURATION_MS = 7000;

export function createElement<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  setChildren(element, ...children);
  return element;
}

/** Replaces the children of `parent`. Falsy children are omitted. */
export function setChildren(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

export function getElementById<TElement extends HTMLElement = HTMLElement>(id: string): TElement {
  const element = document.getElementById(id);
  if (!element) throw new Error(`No element with id "${id}"`);
  return element as TElement;
}

export function queryAll<TElement extends HTMLElement = HTMLElement>(
  selector: string,
  root: ParentNode = document,
): TElement[] {
  return [...root.querySelectorAll<TElement>(selector)];
}

/** Parses the JSON that the template rendered into `#config`. */
export function readPageConfig<TConfig>(): TConfig {
  return JSON.parse(getElementById("config").textContent) as TConfig;
}

export function createButton(text: string, onclick: (event: MouseEvent) => void, className = ""): HTMLButtonElement {
  return createElement("button", { type: "button", className, onclick }, text);
}

export function createSwatch(color: string): HTMLElement {
  const swatch = createElement("span", { className: "swatch" });
  swatch.style.background = color;
  return swatch;
}

/** Formats a fraction from 0 to 1. A nonzero fraction never displays as 0.0%. */
export function formatPercent(fraction: number): string {
  return fraction > 0 && fraction < MIN_DISPLAYED_FRACTION ? "<0.1%" : `${(fraction * 100).toFixed(1)}%`;
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Whether `event` is the second or a later click of a double click. */
export function isRepeatedClick(event: MouseEvent): boolean {
  return event.detail > 1;
}

/** Shows a modal dialog that can't be dismissed, and resolves to the index of the selected choice. */
export function showChoiceDialog(title: string, text: string, choices: string[]): Promise<number> {
  return new Promise((resolve) => {
    const buttons = choices.map((choice, index) =>
      createButton(
        choice,
        (event) => {
          if (isRepeatedClick(event)) return;
          dialog.remove();
          resolve(index);
        },
        index === 0 ? "primary" : "",
      ),
    );
    const dialog = createElement(
      "dialog",
      { ariaLabel: title, onclose: () => dialog.showModal() },
      // The dialog can open while the user types. With a button focused, the next Enter or Space would select it.
      createElement("h2", { tabIndex: -1, autofocus: true }, title),
      createElement("p", {}, text),
      createElement("div", { className: "actions" }, ...buttons),
    );
    document.body.append(dialog);
    dialog.showModal();
  });
}

let toastTimer = 0;

export function clearToast(): void {
  setChildren(getElementById("toast"));
}

export function showToast(text: string, actionButton?: HTMLButtonElement): void {
  const toast = getElementById("toast");
  setChildren(toast, text, actionButton);
  actionButton?.addEventListener("click", clearToast);
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(clearToast, actionButton ? ACTION_TOAST_DURATION_MS : TOAST_DURATION_MS);
}
