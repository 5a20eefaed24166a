import type { PartResult, PartWriter, SaveSpec } from "../../storage/output.ts";
import type { Task } from "./task.ts";

/** Writes one partition of a save or a checkpoint. If `fill` fails, nothing of it is left. */
export async function writePart(
  task: Task,
  save: SaveSpec,
  partition: number,
  fill: (writer: PartWriter) => Promise<unknown>,
): Promise<PartResult> {
  const writer = await (await import("../../storage/output.ts")).openPart(save, partition, task.scope);
  try {
    await fill(writer);
    return await writer.close();
  } catch (error) {
    await writer.abort();
    throw error;
  }
}
