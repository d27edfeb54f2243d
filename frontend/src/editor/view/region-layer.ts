/** Draws regions. Labels differ in hatch pattern as well as in color. */

import { asArray, asString } from "ol/color";
import Feature from "ol/Feature";
import MultiPolygon from "ol/geom/MultiPolygon";
import VectorImageLayer from "ol/layer/VectorImage";
import VectorSource from "ol/source/Vector";
import { Fill, Stroke, Style } from "ol/style";
import HATCH_PATTERNS from "../../../../annotations/web/hatch_patterns.json";
import type { Scheme } from "../../api/types";
import type { Region } from "../../document/annotation-document";
import { getLabelColor } from "../labels";
import type { DisplayOptions } from "../state";
import { flipPoint } from "./coordinates";

const HATCH_PATTERN_SIZE = 12;
/** In screen pixels. */
const HATCH_TILE_SIZE = 14;
// Relative to the fill opacity.
const HATCH_BACKGROUND_OPACITY = 0.8;
const HATCH_LINE_OPACITY = 2;
const STROKE_WIDTH = 1.5;
const LOCKED_STROKE_WIDTH = 3.5;
const BOX_LINE_DASH = [10, 6];
/** Distinguishes labels while fills are hidden. Indexed by label, cyclically. */
const LABEL_LINE_DASHES = [[2, 4], undefined, [8, 4], [8, 3, 2, 3]];
/** A dark edge, for contrast where a label has the color of the paint. It doubles the drawing time. */
const OUTLINE_STYLE = new Style({ stroke: new Stroke({ color: "#0008", width: 3.5, lineJoin: "bevel" }), zIndex: -1 });
const MAX_OUTLINED_REGION_COUNT = 300;

function applyAlpha(color: string, alpha: number): string {
  return asString([...asArray(color).slice(0, 3), Math.min(1, alpha)]);
}

/** `hatchPath` is SVG path data in a square of HATCH_PATTERN_SIZE, or empty for a plain fill. */
function createHatchFill(color: string, hatchPath: string, opacity: number): Fill {
  if (!hatchPath) return new Fill({ color: applyAlpha(color, opacity) });
  const size = Math.round(HATCH_TILE_SIZE * devicePixelRatio);
  const tile = Object.assign(document.createElement("canvas"), { width: size, height: size });
  const context = tile.getContext("2d") as CanvasRenderingContext2D;
  context.scale(size / HATCH_PATTERN_SIZE, size / HATCH_PATTERN_SIZE);
  context.fillStyle = applyAlpha(color, opacity * HATCH_BACKGROUND_OPACITY);
  context.fillRect(0, 0, HATCH_PATTERN_SIZE, HATCH_PATTERN_SIZE);
  context.strokeStyle = applyAlpha(color, opacity * HATCH_LINE_OPACITY);
  context.lineWidth = HATCH_PATTERN_SIZE / HATCH_TILE_SIZE;
  context.stroke(new Path2D(hatchPath));
  return new Fill({ color: context.createPattern(tile, "repeat") });
}

function createStyle(scheme: Scheme, { label, box, locked }: Region, options: DisplayOptions): Style {
  const color = getLabelColor(scheme, label);
  const labelDash = options.outlinesOnly ? LABEL_LINE_DASHES[label % LABEL_LINE_DASHES.length] : undefined;
  const stroke = new Stroke({
    color,
    width: locked ? LOCKED_STROKE_WIDTH : STROKE_WIDTH,
    lineDash: box ? BOX_LINE_DASH : labelDash,
    lineJoin: "bevel",
    lineCap: "butt",
  });
  const hasFill = !options.outlinesOnly && !box;
  const fill = hasFill ? createHatchFill(color, HATCH_PATTERNS[label], options.opacity) : undefined;
  return new Style({ stroke, fill, zIndex: label });
}

function createFeature(region: Region): Feature {
  const closedRings = region.polygons.map((rings) => rings.map((ring) => [...ring, ring[0]].map(flipPoint)));
  return new Feature({ geometry: new MultiPolygon(closedRings), region });
}

export class RegionLayer {
  private readonly source = new VectorSource();
  /** Rendered to an image, which is only translated and scaled while the view moves. */
  readonly layer = new VectorImageLayer({ source: this.source, className: "regions", renderBuffer: 4 });
  private featureByRegion = new Map<Region, Feature>();
  private appliedOptions: DisplayOptions | null = null;

  constructor(private readonly scheme: Scheme) {}

  setRegions(regions: readonly Region[]): void {
    const previous = this.featureByRegion;
    const current = new Map(regions.map((region) => [region, previous.get(region) ?? createFeature(region)]));
    const removedFeatures = [...previous].flatMap(([region, feature]) => (current.has(region) ? [] : [feature]));
    if (removedFeatures.length === previous.size) this.source.clear(true);
    else this.source.removeFeatures(removedFeatures);
    this.source.addFeatures([...current].flatMap(([region, feature]) => (previous.has(region) ? [] : [feature])));
    this.featureByRegion = current;
  }

  applyDisplayOptions(options: DisplayOptions): void {
    this.layer.setVisible(!options.hideRegions);
    const { opacity, outlinesOnly } = this.appliedOptions ?? {};
    if (options.opacity === opacity && options.outlinesOnly === outlinesOnly) return;
    this.appliedOptions = options;
    const styleCache = new Map<string, Style>();
    this.layer.setStyle((feature) => {
      const region = feature.get("region") as Region;
      const key = String([region.label, region.box, region.locked]);
      const style = styleCache.get(key) ?? createStyle(this.scheme, region, options);
      styleCache.set(key, style);
      return this.featureByRegion.size > MAX_OUTLINED_REGION_COUNT ? style : [OUTLINE_STYLE, style];
    });
  }
}
