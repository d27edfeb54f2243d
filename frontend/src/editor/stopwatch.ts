const MAX_IDLE_SECONDS = 20;

/** Measures active time. A gap between two input events counts for at most MAX_IDLE_SECONDS. */
export class Stopwatch {
  private accumulatedSeconds = 0;
  private lastInputTime = performance.now();

  constructor() {
    for (const type of ["pointermove", "pointerdown", "keydown", "wheel"]) {
      addEventListener(type, () => this.restart(this.seconds), { capture: true, passive: true });
    }
  }

  get idleSeconds(): number {
    return (performance.now() - this.lastInputTime) / 1000;
  }

  get seconds(): number {
    return this.accumulatedSeconds + Math.min(this.idleSeconds, MAX_IDLE_SECONDS);
  }

  restart(initialSeconds = 0): void {
    this.accumulatedSeconds = initialSeconds;
    this.lastInputTime = performance.now();
  }
}
