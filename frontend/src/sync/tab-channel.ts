/** Messages between one user's tabs. Web Locks would be simpler, but need HTTPS, which many installations lack. */

const PING_TIMEOUT_MS = 1000;

/** The server accepted an entry for `photoId` that the tab `clientId` created. */
export interface Delivery {
  photoId: number;
  clientId: string;
}

type TabMessage = { type: "ping" | "pong"; clientId: string } | ({ type: "delivery" } & Delivery);

export class TabChannel {
  readonly clientId = Array.from(crypto.getRandomValues(new Uint32Array(2)), (part) => part.toString(36)).join("");
  private readonly channel: BroadcastChannel;
  private readonly pongCallbacks = new Map<string, () => void>();

  constructor(
    userId: string,
    private readonly onDelivery: (delivery: Delivery) => void,
  ) {
    this.channel = new BroadcastChannel(`gusset:${userId}`);
    this.channel.onmessage = ({ data }: MessageEvent<TabMessage>) => {
      if (data.type === "delivery") onDelivery(data);
      else if (data.type === "pong") this.pongCallbacks.get(data.clientId)?.();
      else if (data.clientId === this.clientId) this.postMessage({ type: "pong", clientId: this.clientId });
    };
  }

  /** Resolves to whether the tab `clientId` responds within PING_TIMEOUT_MS. */
  isTabOpen(clientId: string): Promise<boolean> {
    return new Promise((resolve) => {
      this.pongCallbacks.set(clientId, () => resolve(true));
      setTimeout(() => resolve(false), PING_TIMEOUT_MS);
      this.postMessage({ type: "ping", clientId });
    });
  }

  /** Calls `onDelivery` in every tab, including this one. */
  publishDelivery(delivery: Delivery): void {
    this.postMessage({ type: "delivery", ...delivery });
    this.onDelivery(delivery);
  }

  private postMessage(message: TabMessage): void {
    this.channel.postMessage(message);
  }
}
