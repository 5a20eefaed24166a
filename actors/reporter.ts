import type { EngineEvent, ErrorInfo } from "../core/events.ts";
import type { Recipient } from "./mailbox.ts";
import type { DriverMessage, Failure } from "./messages.ts";

type Untimed<Event> = Event extends unknown ? Omit<Event, "time"> : never;

/** Sends an actor's events to the Driver, stamped with the time of the message being handled. */
export class Reporter {
  now = 0;

  constructor(private readonly driver: Recipient<DriverMessage>) {}

  emit(event: Untimed<EngineEvent>): void {
    this.driver.send({ type: "event", event: Object.assign(event, { time: this.now }) });
  }
}

/** A failure as listeners see it. */
export function errorInfo(failure: Failure): ErrorInfo {
  return { message: failure.message, stack: failure.thrown?.stack };
}
