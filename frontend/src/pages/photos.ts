/** The photo browser: multiple selection, and a filter form that is stored in the URL. */

import { getElementById, queryAll } from "../dom";
import { PhotoSelection } from "../site/photo-selection";

/** Enter in a field presses its own popover's button. The browser would press the first button of the whole form. */
function handleEnter(event: KeyboardEvent): void {
  if (event.key !== "Enter" || event.isComposing || !(event.target instanceof HTMLInputElement)) return;
  event.preventDefault();
  event.target.closest("[popover]")?.querySelector<HTMLButtonElement>("button.primary")?.click();
}

const bulkForm = document.querySelector<HTMLFormElement>("#bulk-form:has(#bulk-actions)");
if (bulkForm) {
  new PhotoSelection(bulkForm);
  bulkForm.onkeydown = handleEnter;
}

const filterForm = getElementById<HTMLFormElement>("filter");
filterForm.onchange = ({ target }) => {
  if (target instanceof HTMLSelectElement) filterForm.requestSubmit();
};
filterForm.onformdata = ({ formData }) => {
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
};
// The editor's Previous and Next follow this list.
const photoIds = queryAll("[data-photo]").map((card) => Number(card.dataset.photo));
sessionStorage.setItem("gusset-browsed", JSON.stringify(photoIds));
