import type { EngineEvent, ErrorInfo } from "../core/events.ts";

const MASK = "[redacted]";
const SECRET_NAME = /secret|passw|token|credential|signature|^sig$|(^|[_-]|api|access|private)key$/i;
/** A shorter value would match ordinary words. */
const MIN_SECRET_LENGTH = 6;
/** An error may quote a whole record, and the history holds thousands of them. */
const MAX_TEXT_LENGTH = 8000;

/** Takes secrets out of events' text, so that the history never holds one. */
export class Redactor {
  #token: string | undefined;
  #secrets: string[] | undefined;

  /** `token` is hidden along with the credentials in URLs and the values of secret environment variables. */
  constructor(token: string | undefined) {
    this.#token = token;
  }

  /** The event, with its names and errors safe to show. */
  event(event: EngineEvent): EngineEvent {
    if ("error" in event && event.error) return { ...event, error: this.#error(event.error) };
    if (event.type === "executorRemoved") return { ...event, reason: this.text(event.reason) };
    if (event.type !== "jobStart") return event;
    const stages = event.stages.map((stage) => ({
      ...stage,
      name: this.text(stage.name),
      rdds: stage.rdds.map((rdd) => {
        const name = this.text(rdd.name), site = this.text(rdd.site);
        return name === rdd.name && site === rdd.site ? rdd : { ...rdd, name, site };
      }),
    }));
    return { ...event, name: this.text(event.name), stages };
  }

  /** The text, safe to show and of bounded length. */
  text(text: string): string {
    for (const secret of this.#secrets ??= this.#findSecrets()) text = text.replaceAll(secret, MASK);
    if (text.includes("://")) {
      text = text
        .replace(/:\/\/[^\s/]*@/g, `://${MASK}@`)
        .replace(
          /([?&])([\w-]+)=[^\s&"']+/g,
          (all, mark, name) => SECRET_NAME.test(name) ? `${mark}${name}=${MASK}` : all,
        );
    }
    if (text.length <= MAX_TEXT_LENGTH) return text;
    // A stack's frames follow its message, so both ends are kept. Joining copies them out of the long string.
    return [text.slice(0, MAX_TEXT_LENGTH / 2), text.slice(-MAX_TEXT_LENGTH / 2)].join(" … ");
  }

  #error({ message, stack }: ErrorInfo): ErrorInfo {
    // The script may have set variables since they were last read.
    this.#secrets = undefined;
    return { message: this.text(message), stack: stack && this.text(stack) };
  }

  #findSecrets(): string[] {
    const readable = Deno.permissions.querySync({ name: "env" }).state === "granted";
    return Object.entries(readable ? Deno.env.toObject() : {})
      .filter(([name]) => SECRET_NAME.test(name))
      .map(([, value]) => value)
      .concat(this.#token ?? [])
      .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
      .sort((a, b) => b.length - a.length);
  }
}
