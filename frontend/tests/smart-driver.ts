/** Runs the editor's interactive segmentation for a Python caller: one JSON request and one response per line. */

import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import type { AnnotationDocument } from "../src/document/annotation-document";
import type { Bounds } from "../src/geometry/shapes";
import { parseClickMaps } from "../src/interactive-segmentation/click-maps";
import { createDecoder } from "../src/interactive-segmentation/decoder";
import { ClickSession } from "../src/interactive-segmentation/session";

const runtime = await readFile(new URL(import.meta.resolve("onnxruntime-web/ort-wasm-simd-threaded.wasm")));
const decoder = await createDecoder(await readFile(process.argv[2]), runtime);
const decodeBase64 = (text: string): Uint8ClampedArray<ArrayBuffer> =>
  Uint8ClampedArray.from(Buffer.from(text, "base64"));

let session!: ClickSession;
let document!: AnnotationDocument;
let visibleBounds!: Bounds;

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  if (request.maps) {
    session = new ClickSession(request.size, request.labelCount, () => decodeBase64(request.image));
    session.setMaps(parseClickMaps(decodeBase64(request.maps).buffer));
    document = { regions: request.regions, manualArea: [], proposalId: null };
    visibleBounds = [0, 0, request.size[0], request.size[1]];
  } else {
    const options = { label: request.label, visibleBounds, influenceRadius: 1 };
    const prediction = await session.predictClicks(decoder, document, [request.point], options);
    if (prediction) document = session.applyPrediction(prediction);
  }
  console.log(JSON.stringify({ regions: document.regions }));
}
