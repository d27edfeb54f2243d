import type { OutboxEntry } from "./messages";

/** One user's outbox entries in `localStorage`, shared by all tabs. Holds one entry per photo and tab. */
export class EntryStore {
  private readonly keyPrefix: string;
  /** Entries that exceeded the storage quota, by key. They are lost if the tab closes. */
  private readonly volatileEntries = new Map<string, OutboxEntry>();

  constructor(userId: string) {
    this.keyPrefix = `gusset:${userId}:`;
  }

  get hasVolatileEntries(): boolean {
    return this.volatileEntries.size > 0;
  }

  /** Returns all entries, oldest first. */
  getEntries(): OutboxEntry[] {
    const entries = this.getKeys().flatMap((key) => this.readEntry(key) ?? []);
    return entries.sort((a, b) => a.written - b.written || a.sequence - b.sequence);
  }

  getPhotoIds(): number[] {
    return this.getKeys().map((key) => parseInt(key.slice(this.keyPrefix.length)));
  }

  /** Whether `entry` is still stored: neither removed nor replaced by a newer entry of its photo and tab. */
  isCurrent(entry: OutboxEntry): boolean {
    return this.readEntry(this.getKey(entry))?.sequence === entry.sequence;
  }

  writeEntry(entry: OutboxEntry): void {
    const key = this.getKey(entry);
    try {
      localStorage.setItem(key, JSON.stringify(entry));
      this.volatileEntries.delete(key);
    } catch {
      this.volatileEntries.set(key, entry);
    }
  }

  removeEntry(entry: OutboxEntry): void {
    this.volatileEntries.delete(this.getKey(entry));
    localStorage.removeItem(this.getKey(entry));
  }

  private getKey({ photo, writer }: OutboxEntry): string {
    return `${this.keyPrefix}${photo}:${writer}`;
  }

  private getKeys(): string[] {
    const storedKeys = Object.keys(localStorage).filter((key) => key.startsWith(this.keyPrefix));
    return [...new Set([...storedKeys, ...this.volatileEntries.keys()])];
  }

  private readEntry(key: string): OutboxEntry | null {
    return this.volatileEntries.get(key) ?? (JSON.parse(localStorage.getItem(key) ?? "null") as OutboxEntry | null);
  }
}
