/** JSON values in `localStorage`, for state that should survive a reload but is never sent by itself. */

export function readStoredValue<TValue>(key: string): TValue | null {
  return JSON.parse(localStorage.getItem(key) ?? "null") as TValue | null;
}

/** A null `value` removes the key. */
export function writeStoredValue(key: string, value: unknown): void {
  try {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
  } catch {
    // QuotaExceededError. The caller still has the value in memory, and its edit must not fail.
  }
}
