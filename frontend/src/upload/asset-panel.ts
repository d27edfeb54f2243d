/** Lists the structures, inspections and elements that directories give, and lets the user say which level is which. */

import type { components } from "../api/schema";
import { createElement, getElementById, queryAll, setChildren } from "../dom";

export type AssetSummary = components["schemas"]["AssetSummary"];

const AUTOMATIC = "";
const UNUSED = "-";
const FIELD_TITLES = { structure: "Structure", inspection: "Inspection date", element: "Element" } as const;
const LEVEL_CHOICES = [[AUTOMATIC, "Automatic"], [UNUSED, "Not used"], ...Object.entries(FIELD_TITLES)];

function getLevelMenus(): HTMLSelectElement[] {
  return queryAll<HTMLSelectElement>("#level-rows select");
}

/** Returns the `folders` pattern for the selected levels, outermost first. */
export function getPathPattern(): string {
  const levels = getLevelMenus().map((menu) => menu.value);
  return levels.every((level) => level === AUTOMATIC) ? "" : [...levels, "*"].join("/");
}

/** Either every level is automatic or none is, and a field has one level at most. */
function reconcileLevelMenus(changedMenu: HTMLSelectElement): void {
  for (const menu of getLevelMenus()) {
    if (changedMenu.value === AUTOMATIC) menu.value = AUTOMATIC;
    else if (menu !== changedMenu && [AUTOMATIC, changedMenu.value].includes(menu.value)) menu.value = UNUSED;
  }
}

function createLevelRow(exampleNames: string[], index: number): HTMLElement {
  const menu = createElement(
    "select",
    { ariaLabel: `Folder level ${index + 1}`, onchange: () => reconcileLevelMenus(menu) },
    ...LEVEL_CHOICES.map(([value, text]) => createElement("option", { value }, text)),
  );
  return createElement("tr", {}, createElement("td", {}, exampleNames.join(", ")), createElement("td", {}, menu));
}

function formatList(items: string[], totalCount: number): string {
  const remainder = totalCount - items.length;
  return items.join(", ") + (remainder > 0 ? ` and ${remainder.toLocaleString()} more` : "");
}

function createFieldRow(title: string, summary: AssetSummary["structure"]): HTMLElement {
  const names = Object.entries(summary.names).map(([name, count]) => `${name} (${count.toLocaleString()})`);
  const missingPhotos = createElement(
    "details",
    {},
    createElement("summary", {}, summary.missing_count.toLocaleString()),
    formatList(summary.missing_photos, summary.missing_count),
  );
  return createElement(
    "tr",
    {},
    createElement("td", {}, title),
    createElement("td", {}, formatList(names, summary.name_count) || "None found"),
    createElement("td", {}, summary.missing_count ? missingPhotos : "0"),
  );
}

/** Shows `assets`, or hides the panel. Levels that the user has selected stay selected. */
export function renderAssetPanel(assets: AssetSummary | undefined): void {
  getElementById("assets").hidden = !assets?.levels.length;
  if (!assets) return;
  if (getLevelMenus().length !== assets.levels.length) {
    setChildren(getElementById("level-rows"), ...assets.levels.map(createLevelRow));
  }
  const fields = Object.keys(FIELD_TITLES) as (keyof typeof FIELD_TITLES)[];
  setChildren(
    getElementById("asset-rows"),
    ...fields.map((field) => createFieldRow(FIELD_TITLES[field], assets[field])),
  );
}
