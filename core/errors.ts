/** A fault that Kindling itself found. Its message names the cause and the way out. */
export class KindlingError extends Error {
  /** The name of the class. */
  override name = "KindlingError";
}

/** Stored or fetched bytes are missing, cut short or altered. */
export class DamagedDataError extends KindlingError {
  /** The name of the class. */
  override name = "DamagedDataError";
}

/** A task could not read a map output, so the stage that wrote it must run again. */
export class FetchFailedError extends KindlingError {
  override name = "FetchFailedError";

  /** `mapId` is undefined when the task was given no outputs: it expected a cached block, and that is gone. */
  constructor(readonly shuffleId: number, readonly mapId: number | undefined, cause?: unknown) {
    const block = mapId === undefined ? "the outputs" : `map output ${mapId}`;
    super(`Could not read ${block} of shuffle ${shuffleId}${cause instanceof Error ? `: ${cause.message}` : ""}`, {
      cause,
    });
  }
}

/** One of several reads from other hosts failed. */
export class RemoteReadError extends KindlingError {
  override name = "RemoteReadError";

  /** `index` is the read's place in the request. */
  constructor(readonly index: number, message: string) {
    super(message);
  }
}

/** A job failed. Where a task threw, the message repeats that error's, and `cause` is that error. */
export class JobFailedError extends KindlingError {
  /** The name of the class. */
  override name = "JobFailedError";
}

/** A job was cancelled by its `AbortSignal`, by `cancelAllJobs()` or by `stop()`. */
export class JobCancelledError extends KindlingError {
  /** As for any aborted operation on the web platform. */
  override name = "AbortError";
}
