/** A zoomable view of a photo and its regions. */

import { DragPan, MouseWheelZoom, PinchZoom } from "ol/interaction";
import ImageLayer from "ol/layer/Image";
import OlMap from "ol/Map";
import Projection from "ol/proj/Projection";
import View from "ol/View";
import type { Bounds, Point } from "../../geometry/shapes";
import type { Photo, Scheme } from "../../api/types";
import type { DisplayOptions } from "../state";
import { flipPoint, flipBounds } from "./coordinates";
import { PhotoLayers, createImageSource } from "./photo-layers";
import type { DrawableImage } from "./photo-layers";
import { RegionLayer } from "./region-layer";

const PIXEL_PROJECTION = new Projection({ code: "photo", units: "pixels" });
const MAX_MAGNIFICATION = 24;
// In screen pixels.
const PHOTO_PADDING = 12;
const REGION_PADDING = 80;
const MIN_PHOTO_SIZE = 200;

export class Viewport {
  readonly photoLayers = new PhotoLayers();
  readonly regionLayer: RegionLayer;
  readonly map: OlMap;
  /** Whether the current drag pans the view. */
  shouldPan: () => boolean = () => true;
  private readonly modelMapLayer = new ImageLayer({ className: "model-map" });
  private photo: Photo | null = null;

  constructor(
    readonly element: HTMLElement,
    scheme: Scheme,
  ) {
    this.regionLayer = new RegionLayer(scheme);
    this.map = new OlMap({
      target: element,
      controls: [],
      interactions: [
        new DragPan({ condition: () => this.shouldPan() }),
        new PinchZoom({ duration: 0 }),
        new MouseWheelZoom({ duration: 120, timeout: 30, maxDelta: 0.6 }),
      ],
      layers: [this.photoLayers.preview, this.photoLayers.tiles, this.modelMapLayer, this.regionLayer.layer],
    });
  }

  /** Photo pixels per screen pixel. */
  get resolution(): number {
    return this.map.getView().getResolution() ?? 1;
  }

  get visibleBounds(): Bounds {
    return flipBounds(this.map.getView().calculateExtent(this.map.getSize()));
  }

  /** With a `linkedViewport`, both zoom and pan together. */
  displayPhoto(photo: Photo, preview: ImageBitmap, linkedViewport?: Viewport): void {
    this.photo = photo;
    this.map.updateSize();
    this.photoLayers.displayPhoto(photo, preview, PIXEL_PROJECTION);
    this.map.setView(linkedViewport?.map.getView() ?? createView(photo));
    if (!linkedViewport) this.fitBounds();
  }

  fitBounds(bounds?: Bounds): void {
    if (!this.photo) return;
    const padding = Array<number>(4).fill(bounds ? REGION_PADDING : PHOTO_PADDING);
    this.map
      .getView()
      .fit(flipBounds(bounds ?? [0, 0, this.photo.width, this.photo.height]), { padding, size: this.map.getSize() });
  }

  zoomBy(factor: number): void {
    this.map.getView().adjustResolution(1 / factor);
  }

  setModelMap(image: DrawableImage | null): void {
    this.modelMapLayer.setSource(image && this.photo && createImageSource(image, this.photo, PIXEL_PROJECTION));
  }

  applyDisplayOptions(display: DisplayOptions): void {
    this.regionLayer.applyDisplayOptions(display);
    this.modelMapLayer.setVisible(!display.hideRegions);
    const isUnfiltered = display.brightness === 1 && display.contrast === 1;
    this.element.style.setProperty(
      "--photo-filter",
      isUnfiltered ? "none" : `brightness(${display.brightness}) contrast(${display.contrast})`,
    );
  }

  getEventPoint(event: MouseEvent): Point {
    const { left, top } = this.element.getBoundingClientRect();
    const {
      visibleBounds: [x, y],
      resolution,
    } = this;
    return [x + (event.clientX - left) * resolution, y + (event.clientY - top) * resolution];
  }
}

function createView({ width, height }: Photo): View {
  return new View({
    projection: PIXEL_PROJECTION,
    extent: flipBounds([0, 0, width, height]),
    center: flipPoint([width / 2, height / 2]),
    resolution: 1,
    constrainOnlyCenter: true,
    enableRotation: false,
    smoothResolutionConstraint: false,
    minResolution: 1 / MAX_MAGNIFICATION,
    maxResolution: Math.max(width, height) / MIN_PHOTO_SIZE,
  });
}
