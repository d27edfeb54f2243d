/** Colors a model's grayscale map: transparent at 0, and most opaque at 255. */

/** Evenly spaced RGB stops. */
type Colormap = [number, number, number][];

const MAX_ALPHA = 190;
const ALPHA_EXPONENT = 3;
const CHANNEL_COUNT = 4;

// prettier-ignore
export const COLORMAPS: Record<"heat_map" | "uncertainty_map", Colormap> = {
  heat_map: [[30, 60, 255], [255, 220, 0], [255, 30, 30]],
  uncertainty_map: [[90, 0, 200], [220, 0, 255], [255, 255, 255]],
};

export async function applyColormap(grayscaleUrl: string, colormap: Colormap): Promise<HTMLCanvasElement> {
  const image = Object.assign(new Image(), { src: grayscaleUrl });
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: image.width, height: image.height });
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  context.drawImage(image, 0, 0);
  const imageData = context.getImageData(0, 0, image.width, image.height);
  for (let offset = 0; offset < imageData.data.length; offset += CHANNEL_COUNT) {
    const value = imageData.data[offset] / 256;
    const position = value * (colormap.length - 1);
    const [lower, upper] = colormap.slice(Math.floor(position));
    const color = lower.map((start, channel) => start + (position % 1) * (upper[channel] - start));
    imageData.data.set([...color, MAX_ALPHA * value ** ALPHA_EXPONENT], offset);
  }
  context.putImageData(imageData, 0, 0);
  return canvas;
}
