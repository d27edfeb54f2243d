import { queryAll, sleep } from "../dom";

// The interval starts short, because most jobs finish within a second.
const MIN_POLL_INTERVAL_MS = 250;
const MAX_POLL_INTERVAL_MS = 1500;
const POLL_BACKOFF_FACTOR = 1.5;

/** Replaces each `data-live` element with its re-rendered version, until the server omits the attribute. */
export async function pollLiveElements(): Promise<void> {
  let intervalMs = MIN_POLL_INTERVAL_MS;
  while (queryAll("[data-live]").length) {
    await sleep(intervalMs);
    intervalMs = Math.min(POLL_BACKOFF_FACTOR * intervalMs, MAX_POLL_INTERVAL_MS);
    if (document.hidden) continue;
    const html = await fetch(location.href).then(
      (response) => response.text(),
      () => "",
    );
    const updatedPage = new DOMParser().parseFromString(html, "text/html");
    for (const element of queryAll("[data-live]")) {
      const replacement = updatedPage.getElementById(element.id);
      if (!replacement || replacement.outerHTML === element.outerHTML) continue;
      if (element.querySelector(":active, :focus-visible")) continue;
      for (const { id } of element.querySelectorAll("input[id]:checked")) {
        const input = updatedPage.getElementById(id);
        if (input) (input as HTMLInputElement).checked = true;
      }
      element.replaceWith(replacement);
    }
  }
}
