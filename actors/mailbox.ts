/** Where messages for one actor are sent. It is all that one actor knows of another. */
export interface Recipient<Message> {
  send(message: Message): void;
}

/** Private state that handles one message at a time. `now` is when the message was delivered. */
export interface Actor<Message> {
  receive(message: Message, now: number): void;
}

/** One handler for each `type` of a union of messages. */
export type Handlers<Message extends { readonly type: string }> = {
  readonly [Type in Message["type"]]: (message: Extract<Message, { readonly type: Type }>) => void;
};

/** Calls the handler for a message's type. */
export function dispatch<Message extends { readonly type: string }>(
  handlers: Handlers<Message>,
  message: Message,
): void {
  (handlers[message.type as Message["type"]] as (message: Message) => void)(message);
}

/**
 * Delivers the messages of one thread's actors in the order that they were sent.
 * The first send delivers at once; whatever a handler sends waits until that handler has returned.
 */
export class Dispatcher {
  #queue: (() => void)[] = [];
  #delivering = false;

  /** `onCrash` gets whatever a handler throws. Later messages are still delivered. */
  constructor(private readonly onCrash: (error: unknown) => void) {}

  /** Runs `delivery` after those already waiting. */
  enqueue(delivery: () => void): void {
    this.#queue.push(delivery);
    if (this.#delivering) return;
    this.#delivering = true;
    try {
      while (this.#queue.length > 0) this.#deliver(this.#queue.splice(0));
    } finally {
      this.#delivering = false;
    }
  }

  #deliver(batch: readonly (() => void)[]): void {
    for (const delivery of batch) {
      try {
        delivery();
      } catch (error) {
        this.onCrash(error);
      }
    }
  }
}

/** An actor's typed queue. It is made before its actor, so that actors can refer to each other's. */
export class Mailbox<Message> implements Recipient<Message> {
  /** The messages waiting. */
  depth = 0;
  /** Who handles them. */
  actor!: Actor<Message>;

  constructor(private readonly dispatcher: Dispatcher) {}

  send(message: Message): void {
    this.depth++;
    this.dispatcher.enqueue(() => {
      this.depth--;
      this.actor.receive(message, Date.now());
    });
  }
}
