/** The layers of the photo: a preloaded preview, and full-resolution tiles for higher zoom levels. */

import type ImageTile from "ol/ImageTile";
import ImageLayer from "ol/layer/Image";
import TileLayer from "ol/layer/Tile";
import type Projection from "ol/proj/Projection";
import ImageSource from "ol/source/Image";
import TileImage from "ol/source/TileImage";
import TileGrid from "ol/tilegrid/TileGrid";
import { getPhotoUrl } from "../../api/client";
import { intersectsBounds } from "../../geometry/shapes";
import type { Bounds } from "../../geometry/shapes";
import type { Photo } from "../../api/types";
import { flipBounds } from "./coordinates";

const TILE_CACHE_SIZE = 24;
/** Tiles are loaded below this fraction of the preview's resolution. */
const TILE_RESOLUTION_RATIO = 0.8;

export type DrawableImage = ImageBitmap | HTMLCanvasElement | HTMLImageElement;

/** Returns a source that stretches `image` over the photo. */
export function createImageSource(image: DrawableImage, photo: Photo, projection: Projection): ImageSource {
  const resolution: [number, number] = [photo.width / image.width, photo.height / image.height];
  const extent = flipBounds([0, 0, photo.width, photo.height]);
  return new ImageSource({ projection, loader: () => ({ image, extent, resolution, pixelRatio: 1 }) });
}

export class PhotoLayers {
  readonly preview = new ImageLayer({ className: "photo" });
  readonly tiles = new TileLayer({ className: "photo", cacheSize: TILE_CACHE_SIZE });
  onTileLoad: () => void = () => undefined;
  private loadedImages: { image: DrawableImage; bounds: Bounds }[] = [];
  private readonly readbackContext = document.createElement("canvas").getContext("2d", { willReadFrequently: true });

  displayPhoto(photo: Photo, preview: ImageBitmap, projection: Projection): void {
    this.loadedImages = [{ image: preview, bounds: [0, 0, photo.width, photo.height] }];
    this.preview.setSource(createImageSource(preview, photo, projection));
    this.tiles.setSource(photo.tiles.levels ? this.createTileSource(photo, projection) : null);
    this.tiles.setMaxResolution((photo.width / preview.width) * TILE_RESOLUTION_RATIO);
  }

  /** Returns `size` × `size` RGBA pixels of `bounds`, from the highest resolution that has loaded. */
  readPixels(bounds: Bounds, size: number): Uint8ClampedArray {
    const context = this.readbackContext as CanvasRenderingContext2D;
    context.canvas.width = context.canvas.height = size;
    context.imageSmoothingQuality = "medium";
    context.scale(size / (bounds[2] - bounds[0]), size / (bounds[3] - bounds[1]));
    context.translate(-bounds[0], -bounds[1]);
    const getResolution = (entry: { bounds: Bounds; image: DrawableImage }): number =>
      (entry.bounds[2] - entry.bounds[0]) / entry.image.width;
    for (const { image, bounds: imageBounds } of this.loadedImages
      .filter((entry) => intersectsBounds(entry.bounds, bounds))
      .sort((a, b) => getResolution(b) - getResolution(a))) {
      context.drawImage(
        image,
        imageBounds[0],
        imageBounds[1],
        imageBounds[2] - imageBounds[0],
        imageBounds[3] - imageBounds[1],
      );
    }
    return context.getImageData(0, 0, size, size).data;
  }

  private createTileSource(photo: Photo, projection: Projection): TileImage {
    const { levels, side: size } = photo.tiles;
    const resolutions = Array.from({ length: levels }, (_, z) => 2 ** (levels - 1 - z));
    const extent = flipBounds([0, 0, photo.width, photo.height]);
    const tileGrid = new TileGrid({ extent, origin: [0, 0], resolutions, tileSize: size });
    const source = new TileImage({
      projection,
      tileGrid,
      transition: 0,
      zDirection: -1,
      tileUrlFunction: ([z, column, row]) => getPhotoUrl(photo, `tiles/${levels - 1 - z}/${column}/${row}`),
    });
    this.tiles.setExtent(extent);
    source.on("tileloadend", ({ tile }) => {
      if (this.tiles.getSource() !== source) return;
      const loadedTile = {
        image: (tile as ImageTile).getImage() as DrawableImage,
        bounds: flipBounds(tileGrid.getTileCoordExtent(tile.tileCoord)),
      };
      this.loadedImages = [this.loadedImages[0], ...this.loadedImages.slice(1).slice(-TILE_CACHE_SIZE), loadedTile];
      this.onTileLoad();
    });
    return source;
  }
}
