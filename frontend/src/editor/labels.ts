import type { Scheme } from "../api/types";
import { NO_LABEL } from "../document/annotation-document";

/** The color of selections and handles. No label uses it. */
export const ACCENT_COLOR = "#22d3ee";
const NO_LABEL_COLOR = "#e2e8f0";

export function getLabelColor(scheme: Scheme, label: number): string {
  return label === NO_LABEL ? NO_LABEL_COLOR : scheme.labels[label - 1].color;
}

/** A region with NO_LABEL was detected by a model that does not grade. */
export function getLabelName(scheme: Scheme, label: number): string {
  return label === NO_LABEL ? "Ungraded" : scheme.labels[label - 1].name;
}
