import type { Annotation, Proposal, Workspace } from "../api/types";
import { getCoveredArea } from "../document/annotation-document";
import type { AnnotationDocument } from "../document/annotation-document";

export function createDocumentFromProposal(proposal: Proposal | undefined): AnnotationDocument {
  // Omits each region's `score`.
  const regions = (proposal?.regions ?? []).map(({ label, polygons, box }) =>
    box ? { label, polygons, box } : { label, polygons },
  );
  return { regions, manualArea: [], proposalId: proposal?.id ?? null };
}

function createDocumentFromAnnotation({ regions, handmade, origin, proposal }: Annotation): AnnotationDocument {
  // Imported regions were drawn manually in another tool.
  return { regions, manualArea: origin === "import" ? getCoveredArea(regions) : handmade, proposalId: proposal };
}

/** Returns the user's draft, or else the latest annotation, or else the pre-fill. */
export function createInitialDocument({ draft, annotation, proposals }: Workspace): AnnotationDocument {
  if (draft) return { regions: draft.work.regions, manualArea: draft.work.handmade, proposalId: draft.work.proposal };
  return annotation ? createDocumentFromAnnotation(annotation) : createDocumentFromProposal(proposals[0]);
}
