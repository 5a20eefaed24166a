/** What one task attempt did. A stage's metrics are the sums over its tasks, and the largest `peakMemoryBytes`. */
export interface TaskMetrics {
  /** Time on the executor, from start to result. */
  runMillis: number;
  /** Records read from sources and cached blocks. */
  inputRecords: number;
  /** Bytes read from files. */
  inputBytes: number;
  /** Records saved to files. */
  outputRecords: number;
  /** Bytes saved to files. */
  outputBytes: number;
  /** Records read from shuffles. */
  shuffleReadRecords: number;
  /** Bytes read from shuffles. */
  shuffleReadBytes: number;
  /** Time spent reading shuffle blocks, or waiting for them. */
  shuffleFetchMillis: number;
  /** Records written to a shuffle, after any combining. */
  shuffleWriteRecords: number;
  /** Bytes written to a shuffle. */
  shuffleWriteBytes: number;
  /** Time spent encoding and writing shuffle blocks. */
  shuffleWriteMillis: number;
  /** Shuffle files created and left for reducers. */
  shuffleFiles: number;
  /** Times that memory ran short and data went to disk. */
  spills: number;
  /** Bytes written by those spills. */
  spilledBytes: number;
  /** The most execution memory held at once. */
  peakMemoryBytes: number;
}

/** Metrics with every count at zero. */
export function emptyMetrics(): TaskMetrics {
  return {
    runMillis: 0,
    inputRecords: 0,
    inputBytes: 0,
    outputRecords: 0,
    outputBytes: 0,
    shuffleReadRecords: 0,
    shuffleReadBytes: 0,
    shuffleFetchMillis: 0,
    shuffleWriteRecords: 0,
    shuffleWriteBytes: 0,
    shuffleWriteMillis: 0,
    shuffleFiles: 0,
    spills: 0,
    spilledBytes: 0,
    peakMemoryBytes: 0,
  };
}
