/** Names for the API's types. `make api-types` generates `schema.d.ts` from the OpenAPI schema. */

import type { components } from "./schema";

type Schemas = components["schemas"];
/** The schema marks a field that has a default as optional, although a response always includes it. */
type WithFields<TObject, TOverrides = object> = Required<Omit<TObject, keyof TOverrides>> & TOverrides;

export type Job = WithFields<Schemas["Job"]>;
export type Project = WithFields<Schemas["Project"]>;
export type Photo = WithFields<Schemas["Photo"]>;
export type Proposal = WithFields<Schemas["Proposal"]>;
export type PinnedComment = Schemas["PinnedComment"];
export type Review = WithFields<Schemas["Review"]>;
export type ReviewRequest = WithFields<Schemas["ReviewRequest"]>;
export type SerializedDocument = WithFields<Schemas["DraftDocument"]>;
export type Draft = WithFields<Schemas["Draft"], { work: SerializedDocument }>;
export type Annotation = WithFields<Schemas["Annotation"], { review: Review | null }>;
export type QueuePage = WithFields<Schemas["QueuePage"], { workspaces: Workspace[] }>;
export type Workspace = WithFields<
  Schemas["Workspace"],
  {
    photo: Photo;
    proposals: Proposal[];
    annotation: Annotation | null;
    previous_review: Review | null;
    draft: Draft | null;
  }
>;

export interface Scheme {
  labels: { name: string; color: string }[];
  subject: string;
}

/** What `render_editor` puts in the page. */
export interface EditorConfig {
  project: number;
  scheme: Scheme;
  mode: "annotate" | "review" | "single";
  /** Set in "single" mode. */
  photo: number | null;
  canEdit: boolean;
  canReview: boolean;
  isSoleContributor: boolean;
}
