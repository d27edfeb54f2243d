import { getErrorMessage } from "../api/client";
import { retryRequest } from "../api/retry";
import { showToast } from "../dom";
import type { LoadedPhoto } from "./photo-loader";
import type { PhotoSource } from "./photo-source";
import type { EditorState } from "./state";

/** A faster load replaces the photo directly, without a blank screen in between. */
const LOADING_MESSAGE_DELAY_MS = 300;

type LoadFunction = (signal: AbortSignal) => Promise<LoadedPhoto | null>;

/**
 * Moves between photos. Browsing leaves the displayed photo editable until the other has loaded, and is canceled by an
 * edit. Replacing freezes the displayed photo, and retries until it succeeds.
 */
export class PhotoNavigator {
  private browsing: AbortController | null = null;

  /** `displayPhoto` gets null and a message while loading, and null with no message after the last photo. */
  constructor(
    private readonly source: PhotoSource,
    private readonly state: EditorState,
    private readonly displayPhoto: (loadedPhoto: LoadedPhoto | null, message?: string) => void,
  ) {}

  get isBusy(): boolean {
    return this.state.isFrozen || this.browsing !== null;
  }

  browseNext(): void {
    void this.browse((signal) => this.source.loadNext(signal), { onEnd: () => this.displayPhoto(null) });
  }

  browsePrevious(): void {
    void this.browse((signal) => this.source.loadPrevious(signal), {
      onEnd: () => showToast("There is no earlier photo."),
    });
  }

  /** After the last photo, displays one that has entered the queue since. */
  pollNext(): void {
    if (this.state.workspace || this.isBusy) return;
    void this.browse((signal) => this.source.loadNext(signal), {
      onEnd: () => this.displayPhoto(null),
      isSilent: true,
    });
  }

  cancelBrowsing(): void {
    this.browsing?.abort();
    this.browsing = null;
  }

  replaceWithNext(): Promise<void> {
    return this.replacePhoto((signal) => this.source.loadNext(signal));
  }

  reloadPhoto(): Promise<void> {
    return this.replacePhoto((signal) => this.source.loadCurrent(signal));
  }

  private async browse(load: LoadFunction, options: { onEnd: () => void; isSilent?: boolean }): Promise<void> {
    if (this.state.isFrozen) return;
    this.cancelBrowsing();
    this.browsing = new AbortController();
    const { signal } = this.browsing;
    try {
      const loadedPhoto = await load(signal);
      if (loadedPhoto) this.displayPhoto(loadedPhoto);
      else options.onEnd();
    } catch (error) {
      if (!signal.aborted && !options.isSilent) showToast(getErrorMessage(error));
    }
    if (!signal.aborted) this.browsing = null;
  }

  private async replacePhoto(load: LoadFunction): Promise<void> {
    if (this.state.isFrozen) return;
    this.cancelBrowsing();
    this.state.isFrozen = true;
    const loadingTimer = setTimeout(() => this.displayPhoto(null, "Loading…"), LOADING_MESSAGE_DELAY_MS);
    const displayError = (message: string): void => {
      clearTimeout(loadingTimer);
      this.displayPhoto(null, `Your work is safe. ${message}`);
    };
    try {
      this.displayPhoto(await retryRequest(() => load(new AbortController().signal), displayError));
    } catch (error) {
      displayError(getErrorMessage(error));
    }
    clearTimeout(loadingTimer);
    this.state.isFrozen = false;
  }
}
