import { getPhotoUrl, getUserId } from "../api/client";
import type { EditorConfig, Workspace } from "../api/types";
import { createElement, createSwatch, getElementById, setChildren, showToast } from "../dom";
import { readStoredValue, writeStoredValue } from "../sync/local-storage";

export interface Tile {
  workspace: Workspace;
  tag: number | null;
  button: HTMLButtonElement;
}

/** Tags that were changed and not confirmed yet, by photo id. All tabs share them, and they survive a reload. */
type UnconfirmedTags = Record<number, number>;

function getInitialTag({ annotation, proposals }: Workspace): number | null {
  return annotation?.tag ?? proposals[0]?.tag ?? null;
}

function createNotice({ annotation, previous_review }: Workspace): HTMLElement | null {
  const review = annotation?.review ?? previous_review;
  if (!review) return null;
  const className = `notice ${review.verdict === "approved" ? "success" : "warning"}`;
  const prefix = previous_review ? "Was returned" : review.verdict === "approved" ? "Approved" : "Returned";
  return createElement("span", { className }, `${prefix} by ${review.reviewer}${review.note && `: ${review.note}`}`);
}

/** A grid of photos with one tag each. */
export class TagGrid {
  tiles: Tile[] = [];
  selection = new Set<Tile>();
  onChange?: () => void;
  private readonly element = getElementById("cards");
  private readonly storageKey: string;
  private rangeAnchor: Tile | null = null;
  private hoveredTile: Tile | null = null;
  /** Whether the pointer entered `hoveredTile` after the last click or key press that chose a tile. */
  private isHoverNewest = false;

  constructor(private readonly config: EditorConfig) {
    this.storageKey = `gusset-tags:${getUserId()}:${config.project}`;
    addEventListener("storage", ({ key }) => key === this.storageKey && this.applyUnconfirmedTags());
  }

  /** The tiles that a number key changes: the one just pointed at, or else the selection, or else the focused one. */
  get targets(): Tile[] {
    const { hoveredTile, selection } = this;
    if (hoveredTile && this.isHoverNewest && !selection.has(hoveredTile)) return [hoveredTile];
    if (selection.size) return [...selection];
    const tile = this.tiles.find(({ button }) => button.matches(":focus-visible")) ?? hoveredTile;
    return tile ? [tile] : [];
  }

  setWorkspaces(workspaces: Workspace[]): void {
    const unconfirmedTags = this.readUnconfirmedTags();
    // Sorted by tag, so that a wrong one differs from its neighbors.
    const getSortKey = ({ tag }: Tile): number => tag ?? this.config.scheme.labels.length + 1;
    this.tiles = workspaces
      .map((workspace) => this.createTile(workspace, unconfirmedTags[workspace.photo.id] ?? getInitialTag(workspace)))
      .sort((a, b) => getSortKey(a) - getSortKey(b));
    this.selection = new Set(this.config.photo ? this.tiles : []);
    this.hoveredTile = null;
    setChildren(this.element, ...this.tiles.map(({ button }) => button));
    this.renderTiles();
  }

  setTag(tag: number): void {
    const { targets } = this;
    if (!targets.length) return showToast("Select photos first, or point at one.");
    const changes = Object.fromEntries(targets.map(({ workspace }) => [workspace.photo.id, tag]));
    writeStoredValue(this.storageKey, { ...this.readUnconfirmedTags(), ...changes });
    for (const tile of targets) {
      tile.tag = tag;
      if (!this.config.photo) this.selection.delete(tile);
    }
    this.renderTiles();
  }

  /** Removes tiles that have been answered, in this tab or another. */
  removeTiles(answeredTiles: Tile[]): void {
    const unconfirmedTags = this.readUnconfirmedTags();
    for (const tile of answeredTiles) {
      delete unconfirmedTags[tile.workspace.photo.id];
      this.selection.delete(tile);
      if (this.hoveredTile === tile) this.hoveredTile = null;
      tile.button.remove();
    }
    writeStoredValue(this.storageKey, unconfirmedTags);
    this.tiles = this.tiles.filter((tile) => !answeredTiles.includes(tile));
    this.renderTiles();
  }

  toggleAll(): void {
    this.selection = new Set(this.selection.size === this.tiles.length ? [] : this.tiles);
    this.isHoverNewest = false;
    this.renderTiles();
  }

  moveFocus(arrowKey: string): void {
    const columnCount = getComputedStyle(this.element).gridTemplateColumns.split(" ").length;
    const offset = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columnCount, ArrowDown: columnCount }[arrowKey] ?? 0;
    const index = this.tiles.findIndex(({ button }) => button === document.activeElement);
    this.tiles[index < 0 ? 0 : index + offset]?.button.focus();
    this.isHoverNewest = false;
    this.renderTargets();
  }

  private readUnconfirmedTags(): UnconfirmedTags {
    return readStoredValue(this.storageKey) ?? {};
  }

  private applyUnconfirmedTags(): void {
    const unconfirmedTags = this.readUnconfirmedTags();
    for (const tile of this.tiles) tile.tag = unconfirmedTags[tile.workspace.photo.id] ?? tile.tag;
    this.renderTiles();
  }

  private createTile(workspace: Workspace, tag: number | null): Tile {
    const { photo } = workspace;
    const src = getPhotoUrl(photo, this.config.photo ? "preview" : "thumbnail");
    const button = createElement(
      "button",
      { type: "button", className: "card", title: photo.name },
      createElement("img", { src, alt: photo.name, draggable: false }),
      createNotice(workspace),
      createElement("span", { className: "caption" }),
    );
    const tile = { workspace, tag, button };
    button.onclick = ({ shiftKey }) => this.selectTile(tile, shiftKey);
    button.onpointerenter = () => this.setHoveredTile(tile);
    button.onpointerleave = () => this.setHoveredTile(null);
    return tile;
  }

  private setHoveredTile(tile: Tile | null): void {
    this.hoveredTile = tile;
    this.isHoverNewest = true;
    this.renderTargets();
  }

  private selectTile(tile: Tile, isRange: boolean): void {
    const { tiles, selection } = this;
    const index = tiles.indexOf(tile);
    const anchorIndex = this.rangeAnchor ? tiles.indexOf(this.rangeAnchor) : -1;
    if (isRange && anchorIndex >= 0) {
      const range = tiles.slice(Math.min(anchorIndex, index), Math.max(anchorIndex, index) + 1);
      for (const rangeTile of range) selection.add(rangeTile);
    } else if (!selection.delete(tile)) {
      selection.add(tile);
    }
    this.rangeAnchor = tile;
    this.isHoverNewest = false;
    this.renderTiles();
  }

  private renderTargets(): void {
    const { targets } = this;
    for (const tile of this.tiles) tile.button.classList.toggle("target", targets.includes(tile));
  }

  private renderTiles(): void {
    for (const tile of this.tiles) {
      const { workspace, tag, button } = tile;
      const label = tag ? this.config.scheme.labels[tag - 1] : null;
      const probability = tag && workspace.proposals[0]?.tags?.[tag - 1];
      const origin = workspace.annotation?.author ?? (probability ? `${Math.round(probability * 100)}%` : "");
      setChildren(
        button.lastElementChild as Element,
        label && createSwatch(label.color),
        label?.name ?? "No tag",
        createElement("span", { className: "numeric" }, tag === getInitialTag(workspace) ? origin : "changed"),
      );
      button.ariaPressed = String(this.selection.has(tile));
    }
    this.renderTargets();
    this.onChange?.();
  }
}
