/** Fetches and decodes everything that a photo needs, so that displaying it takes one frame. */

import { sendRequest, ApiError, getPhotoUrl } from "../api/client";
import type { Workspace } from "../api/types";
import { loadClickMaps } from "../interactive-segmentation/click-maps";
import type { ClickMaps } from "../interactive-segmentation/click-maps";

export interface LoadedPhoto {
  workspace: Workspace;
  preview: ImageBitmap;
  maps: Promise<ClickMaps | null>;
}

export async function loadPhoto(workspace: Workspace): Promise<LoadedPhoto> {
  const { photo } = workspace;
  const maps = workspace.prefilled ? loadClickMaps(photo) : Promise.resolve(null);
  const response = await fetch(getPhotoUrl(photo, "preview")).catch(() => null);
  if (!response?.ok) throw new ApiError(response?.status ?? 0, "no_photo", `${photo.name} could not be loaded.`);
  return { workspace, preview: await createImageBitmap(await response.blob()), maps };
}

export function fetchWorkspace(photoId: number): Promise<Workspace> {
  return sendRequest<Workspace>("GET", `photos/${photoId}/workspace/`);
}
