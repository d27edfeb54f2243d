/** The photo browser's selection. The form submits the id of every selected photo, never a filter. */

import { getElementById, queryAll, showToast } from "../dom";

/** Returns the ids of the photos that match the filter, which the page embeds unless there are very many. */
async function loadMatchingIds({ dataset }: HTMLElement): Promise<string[]> {
  if (dataset.ids) return dataset.ids.split(" ");
  const response = await fetch(dataset.idsUrl as string);
  return ((await response.json()) as { ids: number[] }).ids.map(String);
}

export class PhotoSelection {
  private readonly checkboxes = queryAll<HTMLInputElement>("input[name=photo]");
  private readonly selectPage = getElementById<HTMLInputElement>("select-page");
  private readonly selectAll = document.querySelector<HTMLInputElement>("#select-all");
  /** The selected photos that are on other pages. */
  private otherPageIds: string[] = [];
  private isLoading = false;
  /** The checkbox that a Shift+click range starts from. */
  private anchorIndex = 0;

  constructor(form: HTMLFormElement) {
    this.checkboxes.forEach((checkbox, index) => {
      checkbox.onclick = ({ shiftKey }) => this.selectRange(shiftKey ? this.anchorIndex : index, index);
    });
    this.selectPage.onchange = () => {
      if (this.selectAll && !this.selectPage.checked) this.selectAll.checked = false;
      this.setPageChecked(this.selectPage.checked);
      void this.updateOtherPages();
    };
    this.selectAll?.addEventListener("change", ({ target }) => {
      this.setPageChecked((target as HTMLInputElement).checked);
      void this.updateOtherPages();
    });
    form.onformdata = ({ formData }) => formData.set("other_page_photos", this.otherPageIds.join(" "));
    // The checkboxes are restored after Back, and after a rejected submission.
    addEventListener("pageshow", () => setTimeout(() => void this.updateOtherPages()));
    void this.updateOtherPages();
  }

  private selectRange(startIndex: number, endIndex: number): void {
    const range = this.checkboxes.slice(Math.min(startIndex, endIndex), Math.max(startIndex, endIndex) + 1);
    const { checked } = this.checkboxes[endIndex];
    for (const checkbox of range) checkbox.checked = checked;
    this.anchorIndex = endIndex;
    this.render();
  }

  private setPageChecked(checked: boolean): void {
    for (const checkbox of this.checkboxes) checkbox.checked = checked;
  }

  private async updateOtherPages(): Promise<void> {
    const { selectAll } = this;
    if (selectAll?.checked && !this.otherPageIds.length) {
      this.isLoading = true;
      this.render();
      const pageIds = new Set(this.checkboxes.map(({ value }) => value));
      try {
        this.otherPageIds = (await loadMatchingIds(selectAll)).filter((id) => !pageIds.has(id));
      } catch {
        selectAll.checked = false;
        showToast("The other pages could not be selected. Try again.");
      }
      this.isLoading = false;
    }
    if (!selectAll?.checked) this.otherPageIds = [];
    this.render();
  }

  private render(): void {
    const pageCount = this.checkboxes.filter(({ checked }) => checked).length;
    const selectedCount = pageCount + this.otherPageIds.length;
    this.selectPage.checked = pageCount === this.checkboxes.length;
    this.selectPage.indeterminate = pageCount > 0 && !this.selectPage.checked;
    if (this.selectAll) this.selectAll.indeterminate = this.selectAll.checked && !this.selectPage.checked;
    for (const element of queryAll("[data-selection-count]")) {
      element.textContent = this.isLoading ? "Selecting…" : `${selectedCount.toLocaleString()} selected`;
    }
    getElementById<HTMLFieldSetElement>("bulk-actions").disabled = this.isLoading || !selectedCount;
  }
}
