/** A photo's decoder inputs, which `ml_worker/interactive/click_maps.py` writes with the pre-fill. */

import { getPhotoUrl } from "../api/client";
import type { Photo } from "../api/types";

export interface ClickMaps {
  /** The encoder's output. */
  tokens: Int8Array;
  /** Channels, rows and columns of `tokens`. */
  tokenShape: number[];
  /** The pre-fill's quantized class probabilities, class by class. Empty if the project has no model. */
  probabilities: Uint8Array;
}

type SafetensorsHeader = Partial<Record<string, { shape: number[]; data_offsets: [number, number] }>>;

const HEADER_LENGTH_BYTES = 8;

export function parseClickMaps(safetensors: ArrayBuffer): ClickMaps {
  const dataStart = HEADER_LENGTH_BYTES + new DataView(safetensors).getUint32(0, true);
  const headerText = new TextDecoder().decode(safetensors.slice(HEADER_LENGTH_BYTES, dataStart));
  const header = JSON.parse(headerText) as SafetensorsHeader;
  if (!header.tokens) throw new Error('The click maps have no "tokens" tensor.');

  function readTensor(name: string): ArrayBuffer {
    const [start, end] = header[name]?.data_offsets ?? [0, 0];
    return safetensors.slice(dataStart + start, dataStart + end);
  }

  return {
    tokens: new Int8Array(readTensor("tokens")),
    tokenShape: header.tokens.shape,
    probabilities: new Uint8Array(readTensor("probabilities")),
  };
}

/** Resolves to null if the maps are unavailable. The decoder then uses only color and position. */
export async function loadClickMaps(photo: Photo): Promise<ClickMaps | null> {
  try {
    const response = await fetch(getPhotoUrl(photo, "click-maps"));
    return response.ok ? parseClickMaps(await response.arrayBuffer()) : null;
  } catch {
    return null;
  }
}
