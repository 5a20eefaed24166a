import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { gzipSync } from "node:zlib";
import { planInput } from "../storage/input.ts";
import { read, readPartitions, save } from "./files_support.ts";
import { Folder } from "./folder_support.ts";

const lines = Array.from({ length: 500 }, (_, i) => `line ${i} é`);
const text = Buffer.from(lines.join("\n"));

function serve(handler: (request: Request) => Response) {
  const server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {}, onError: () => Response.error() },
    handler,
  );
  return Object.assign(server, { url: `http://127.0.0.1:${server.addr.port}` });
}

/** Answers with a range of the bytes, or with at most `limit` bytes of that range. */
function ranged(request: Request, bytes: Uint8Array, etag = '"1"', limit = Infinity) {
  const [, start, last] = /(\d+)-(\d*)/.exec(request.headers.get("range")!)!;
  const end = Math.min(last ? +last + 1 : Infinity, bytes.length);
  if (+start >= bytes.length) return new Response(null, { status: 416 });
  const headers = { etag, "content-range": `bytes ${start}-${end - 1}/${bytes.length}` };
  return new Response(bytes.slice(+start, Math.min(end, +start + limit)), { status: 206, headers });
}

Deno.test("a URL is split where the server takes ranges, and read whole where it does not", async () => {
  using folder = new Folder();
  await save("parquet", folder.path("out"), [[{ a: 1 }]]);
  const files: Record<string, Uint8Array> = {
    "a.txt": text,
    "a.txt.gz": gzipSync(text),
    "a.csv": Buffer.from('a,b\n1,"2\n3,4"\n5,6\n'),
    "a.parquet": Deno.readFileSync(folder.path("out/part-00000")),
    empty: new Uint8Array(),
  };
  await using server = serve((request) => {
    const [, kind, name] = new URL(request.url).pathname.split("/");
    if (kind === "ranged") return ranged(request, files[name]);
    const isEncoded = kind === "encoded" && name.endsWith(".gz");
    return new Response(files[name].slice(), { headers: isEncoded ? { "content-encoding": "gzip" } : {} });
  });
  for (const [kind, count] of [["ranged", 3], ["whole", 1], ["encoded", 1]] as const) {
    const url = (name: string) => `${server.url}/${kind}/${name}?token=*`;
    assert.equal((await planInput("text", url("a.txt"), {}, { partitions: 3, parallelism: 1 })).length, count);
    assert.deepEqual(await read("text", [url("a.txt"), new URL(url("a.txt.gz")), url("empty")], {}, 5), [
      ...lines,
      ...lines,
    ]);
    assert.deepEqual(await read("csv", url("a.csv"), {}, 4), [{ a: "1", b: "2\n3,4" }, { a: "5", b: "6" }]);
    assert.deepEqual(await read("parquet", url("a.parquet"), {}, 2), [{ a: 1 }]);
  }
});

Deno.test("a busy server is asked again, and a download that is cut short goes on from there", async () => {
  let requests = 0;
  await using server = serve((request) =>
    ++requests % 3 === 1 ? new Response(null, { status: 503 }) : ranged(request, text, '"1"', 2501)
  );
  assert.deepEqual(await read("text", `${server.url}/a.txt`), lines);
});

Deno.test("a missing or changed URL is an error, which leaves out the query", async () => {
  let etag = '"1"';
  await using server = serve((request) =>
    request.url.includes("missing") ? new Response(null, { status: 404 }) : ranged(request, text, etag)
  );
  await assert.rejects(read("text", `${server.url}/missing?key=secret`), /missing: the server answered 404/);
  const partitions = await planInput("text", `${server.url}/a.txt`, {}, { parallelism: 1 });
  etag = '"2"';
  await assert.rejects(readPartitions("text", partitions), /a\.txt has changed/);
});
