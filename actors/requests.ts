import type { Reply, Request } from "./protocol.ts";
import { captureThrown, reviveThrown } from "./thrown.ts";

/** The content of a successful {@link Reply}. */
export type Answer = Pick<Reply, "value" | "buffers">;

/** The questions asked over one link that still await their replies. */
export class Requests<Body> {
  readonly #waiting = new Map<number, PromiseWithResolvers<Answer>>();
  #nextId = 0;

  constructor(private readonly send: (request: Request<Body>) => void) {}

  ask(body: Body): Promise<Answer> {
    const requestId = this.#nextId++;
    const waiter = Promise.withResolvers<Answer>();
    this.#waiting.set(requestId, waiter);
    this.send({ type: "request", requestId, body });
    return waiter.promise;
  }

  settle(reply: Reply): void {
    const waiter = this.#waiting.get(reply.requestId);
    this.#waiting.delete(reply.requestId);
    if (reply.thrown) waiter?.reject(reviveThrown(reply.thrown));
    else waiter?.resolve(reply);
  }

  /** Rejects every question, as the other end is gone. */
  abandon(error: Error): void {
    for (const waiter of this.#waiting.values()) waiter.reject(error);
    this.#waiting.clear();
  }
}

/** The reply that carries what `respond` gives or throws. */
export async function replyTo<Body>(
  { requestId, body }: Request<Body>,
  respond: (body: Body) => Answer | Promise<Answer>,
): Promise<Reply> {
  try {
    const { value, buffers } = await respond(body);
    return { type: "reply", requestId, value, buffers };
  } catch (error) {
    return { type: "reply", requestId, thrown: captureThrown(error) };
  }
}
