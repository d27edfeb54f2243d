/** Runs the click decoder with ONNX Runtime Web. `ml_worker/interactive/export.py` documents its inputs. */

import type { Bounds } from "../geometry/shapes";
import type { ClickMaps } from "./click-maps";

/** Side of the decoder's image and probability inputs, in cells. */
export const GRID_SIZE = 112;
/** Side of the decoder's label input and of its output, in cells. */
export const MASK_SIZE = 448;
const EMPTY_TOKEN_SHAPE = [320, 2, 2];

export interface DecoderInputs {
  maps: ClickMaps | null;
  /** The number of labels that can occur in `labels`, including the background. */
  classCount: number;
  /** In fractions of the photo. The remaining inputs span this window. */
  window: Bounds;
  /** RGBA, GRID_SIZE × GRID_SIZE. */
  image: Uint8ClampedArray;
  /** MASK_SIZE × MASK_SIZE. */
  labels: Uint8Array;
  /** Newest first. `x` and `y` are fractions of the window. */
  clicks: readonly { x: number; y: number; label: number }[];
  influenceRadius: number;
}

/** Resolves to MASK_SIZE × MASK_SIZE logits, which are positive where the newest click's label applies. */
export type Decoder = (inputs: DecoderInputs) => Promise<Float32Array>;

export async function createDecoder(model: Uint8Array, runtime: Uint8Array): Promise<Decoder> {
  const { env, InferenceSession, Tensor } = await import("onnxruntime-web/wasm");
  env.wasm.wasmBinary = runtime;
  env.wasm.numThreads = 1; // Threads require cross-origin isolation, which plain HTTP on a LAN cannot have.
  const session = await InferenceSession.create(model);

  return async ({ maps, classCount, window, image, labels, clicks, influenceRadius }) => {
    const tokenShape = maps?.tokenShape ?? EMPTY_TOKEN_SHAPE;
    const tokens = maps?.tokens ?? new Int8Array(tokenShape.reduce((product, size) => product * size));
    const probabilities = new Uint8Array(classCount * GRID_SIZE ** 2);
    probabilities.set(maps?.probabilities.subarray(0, probabilities.length) ?? []);
    const clickValues = clicks.flatMap(({ x, y, label }) => [x, y, label]);
    const { logits } = await session.run({
      tokens: new Tensor("int8", tokens, tokenShape),
      probabilities: new Tensor("uint8", probabilities, [classCount, GRID_SIZE, GRID_SIZE]),
      window: new Tensor("float32", window),
      image: new Tensor("uint8", image, [GRID_SIZE, GRID_SIZE, 4]),
      labels: new Tensor("uint8", labels, [MASK_SIZE, MASK_SIZE]),
      clicks: new Tensor("float32", clickValues, [clicks.length, 3]),
      radius: new Tensor("float32", [influenceRadius]),
    });
    return logits.data as Float32Array;
  };
}

async function fetchAsset(name: string): Promise<Uint8Array> {
  const response = await fetch(new URL(name, import.meta.url));
  if (!response.ok) throw new Error(`The request for ${name} failed with status ${response.status}.`);
  return new Uint8Array(await response.arrayBuffer());
}

let decoderPromise: Promise<Decoder> | null = null;

/** Downloads the model and the runtime from Gusset's static files, once per page. A failure is not cached. */
export function loadDecoder(): Promise<Decoder> {
  decoderPromise ??= Promise.all([fetchAsset("click-decoder.onnx"), fetchAsset("onnxruntime.wasm")])
    .then(([model, runtime]) => createDecoder(model, runtime))
    .catch((error: unknown) => {
      decoderPromise = null;
      throw error;
    });
  return decoderPromise;
}
