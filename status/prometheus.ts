import type { TaskMetrics } from "../core/metrics.ts";
import type { Application } from "./application.ts";

/** The media type of Prometheus's text format. */
export const PROMETHEUS_TYPE = "text/plain; version=0.0.4; charset=utf-8";

type Sample = [labels: Record<string, string>, value: number];

const TASK_COUNTERS: Record<Exclude<keyof TaskMetrics, "peakMemoryBytes">, [name: string, help: string]> = {
  runMillis: ["task_run_seconds", "Time that tasks ran on executors."],
  inputRecords: ["input_records", "Records read from sources and cached blocks."],
  inputBytes: ["input_bytes", "Bytes read from files."],
  outputRecords: ["output_records", "Records saved to files."],
  outputBytes: ["output_bytes", "Bytes saved to files."],
  shuffleReadRecords: ["shuffle_read_records", "Records read from shuffles."],
  shuffleReadBytes: ["shuffle_read_bytes", "Bytes read from shuffles."],
  shuffleFetchMillis: ["shuffle_fetch_seconds", "Time spent reading shuffle blocks, or waiting for them."],
  shuffleWriteRecords: ["shuffle_write_records", "Records written to shuffles."],
  shuffleWriteBytes: ["shuffle_write_bytes", "Bytes written to shuffles."],
  shuffleWriteMillis: ["shuffle_write_seconds", "Time spent encoding and writing shuffle blocks."],
  shuffleFiles: ["shuffle_files", "Shuffle files created."],
  spills: ["spills", "Times that memory ran short and data went to disk."],
  spilledBytes: ["spilled_bytes", "Bytes written by spills."],
};

/** The application's metrics. The counters cover its whole life, whatever the history has let go of. */
export function prometheusText(app: Application): string {
  const { jobs, tasks, metrics } = app.history.totals;
  const ended = ({ running: _, ...counts }: typeof jobs): Sample[] => labelled("status", counts);
  const storage = { "memory": 0, "off-heap": 0, "disk": 0 };
  for (const block of app.history.storage()) storage[block.tier] += block.bytes;
  return [
    family("app_info", "The application's name and master.", [[{ app: app.info.appName, master: app.info.master }, 1]]),
    family("start_time_seconds", "When the context was made, since the epoch.", app.info.startTime / 1000),
    family("jobs_running", "Jobs running now.", jobs.running),
    family("jobs_total", "Jobs that have ended.", ended(jobs)),
    family("tasks_running", "Task attempts running now.", tasks.running),
    family("tasks_total", "Task attempts that have ended.", ended(tasks)),
    family("executors_alive", "Live executors.", app.history.executors().filter((executor) => executor.alive).length),
    family("storage_bytes", "Bytes of cached blocks.", labelled("tier", storage)),
    family("mailbox_depth", "Messages waiting for an actor.", labelled("actor", app.mailboxDepths())),
    family("task_peak_memory_bytes", "The most execution memory that one task has held.", metrics.peakMemoryBytes),
    ...Object.entries(TASK_COUNTERS).map(([key, [name, help]]) =>
      family(`${name}_total`, help, metrics[key as keyof TaskMetrics] / (name.endsWith("_seconds") ? 1000 : 1))
    ),
  ].join("");
}

function labelled(label: string, values: Record<string, number>): Sample[] {
  return Object.entries(values).map(([name, value]) => [{ [label]: name }, value]);
}

function family(shortName: string, help: string, samples: number | Sample[]): string {
  const name = `kindling_${shortName}`;
  const lines = typeof samples === "number" ? [`${name} ${samples}`] : samples.map(([labels, value]) => {
    const pairs = Object.entries(labels).map(([label, text]) =>
      `${label}="${text.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n")}"`
    );
    return `${name}{${pairs.join(",")}} ${value}`;
  });
  const type = name.endsWith("_total") ? "counter" : "gauge";
  return [`# HELP ${name} ${help}`, `# TYPE ${name} ${type}`, ...lines, ""].join("\n");
}
