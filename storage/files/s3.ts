import { createHash } from "node:crypto";
import { KindlingError } from "../../core/errors.ts";
import { loadAws4Fetch, loadXmlParser } from "../../deps.ts";
import type { ByteReader, Entry, FileInfo, FileSystem } from "./file_system.ts";
import { openRemote, RequestError, withRetries } from "./http.ts";

/** The parts of a request beyond its method and path. */
export interface S3Request {
  query?: Record<string, string>;
  headers?: Record<string, string>;
  body?: string | Uint8Array<ArrayBuffer>;
}

/** The fields of S3's answers that are used. */
interface Answer {
  Code?: string;
  Message?: string;
  UploadId?: string;
  EncodingType?: string;
  NextContinuationToken?: string;
  Contents?: { Key: string; Size: string; ETag: string }[];
  CommonPrefixes?: { Prefix: string }[];
}

type Sign = (method: string, url: string, headers: Record<string, string>) => Promise<Headers>;

function bucketAndKey(path: string): [bucket: string, key: string] {
  const [bucket, ...names] = path.slice("s3://".length).split("/");
  if (!/^\w[\w.-]*$/.test(bucket) || names.includes(".") || names.includes("..")) {
    throw new KindlingError(`Cannot use ${path}: an S3 path is s3://bucket/key, with no . or .. in it`);
  }
  return [bucket, names.join("/")];
}

/** Gives undefined for a request that found nothing. Use it as a `catch` handler. */
export function unlessMissing(error: unknown): undefined {
  if (!(error instanceof RequestError && error.status === 404)) throw error;
}

/** Objects in S3, or in a store that speaks its protocol. A folder is a prefix that ends in `/`. */
export class S3 implements FileSystem {
  constructor(
    private readonly region: string,
    private readonly endpoint: string | undefined,
    /** Absent for anonymous requests. */
    private readonly sign: Sign | undefined,
    private readonly parseXml: (text: string) => Answer,
  ) {}

  async stat(path: string): Promise<Entry | undefined> {
    if (bucketAndKey(path)[1] !== "") {
      const head = await this.call("HEAD", path).catch(unlessMissing);
      if (head) {
        const version = head.headers.get("etag") ?? undefined;
        return { path, folder: false, size: Number(head.headers.get("content-length")), version };
      }
    }
    const first = await this.#page(path, { "max-keys": "1" }).catch(unlessMissing);
    return first && (first.entries.length > 0 || bucketAndKey(path)[1] === "") ? { path, folder: true } : undefined;
  }

  async list(folder: string): Promise<Entry[]> {
    // Consoles make an empty object, whose key ends in a slash, to stand for a folder.
    return (await this.#pages(folder, { delimiter: "/" })).filter(({ path }) => !path.endsWith("/"));
  }

  /** Every object below a folder, at any depth, fetched `pageSize` at a time. */
  listAll(folder: string, pageSize = 1000): Promise<Entry[]> {
    return this.#pages(folder, { "max-keys": String(pageSize) });
  }

  open(file: FileInfo, start: number, end: number): ByteReader {
    return openRemote(file, start, end, (headers, signal) => this.#send("GET", file.path, { headers }, signal));
  }

  /** Makes a request whose answer is short, with retries. */
  call(method: string, path: string, request: S3Request = {}): Promise<{ headers: Headers; answer: Answer }> {
    return withRetries(path, async (signal) => {
      const response = await this.#send(method, path, request, signal);
      const answer = this.parseXml(await response.text());
      // Completing an upload can fail after its status line has gone out as 200.
      if (answer.Code) throw new RequestError(`${path}: ${answer.Code}: ${answer.Message}`, 500);
      return { headers: response.headers, answer };
    });
  }

  async #pages(folder: string, query: Record<string, string>): Promise<Entry[]> {
    const pages = [await this.#page(folder, query)];
    for (let token; (token = pages.at(-1)!.token);) {
      pages.push(await this.#page(folder, { ...query, "continuation-token": token }));
    }
    return pages.flatMap(({ entries }) => entries);
  }

  async #page(folder: string, more: Record<string, string>): Promise<{ entries: Entry[]; token?: string }> {
    const [bucket, key] = bucketAndKey(folder);
    const query = { "list-type": "2", "encoding-type": "url", prefix: key && `${key}/`, ...more };
    const { answer } = await this.call("GET", `s3://${bucket}`, { query });
    const pathOf = (key: string): string =>
      `s3://${bucket}/${answer.EncodingType === "url" ? decodeURIComponent(key.replaceAll("+", " ")) : key}`;
    const files = (answer.Contents ?? []).map(({ Key, Size, ETag }) => {
      return { path: pathOf(Key), folder: false, size: Number(Size), version: ETag };
    });
    const folders = (answer.CommonPrefixes ?? []).map(({ Prefix }) => ({
      path: pathOf(Prefix).slice(0, -1),
      folder: true,
    }));
    return { entries: [...files, ...folders], token: answer.NextContinuationToken };
  }

  async #send(method: string, path: string, request: S3Request, signal: AbortSignal): Promise<Response> {
    const { query = {}, body } = request;
    const [bucket, key] = bucketAndKey(path);
    const host = `s3.${this.region}.amazonaws.com`;
    // A name with dots would not match the certificate as a subdomain.
    const root = this.endpoint || !/^[a-z\d-]+$/.test(bucket)
      ? `${this.endpoint ?? `https://${host}`}/${bucket}`
      : `https://${bucket}.${host}`;
    const search = Object.entries(query).map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&");
    const url = `${root}/${key.split("/").map(encodeURIComponent).join("/")}${search && `?${search}`}`;
    const plain = { ...request.headers };
    if (body) plain["content-md5"] = createHash("md5").update(body).digest("base64");
    const headers = await this.sign?.(method, url, plain) ?? new Headers(plain);
    if (!headers.has("range")) headers.set("accept-encoding", "identity");

    const response = await fetch(url, { method, headers, body, signal, redirect: "manual" });
    if (response.ok) return response;
    const { status, statusText } = response;
    const { Code = `${status} ${statusText}`, Message } = this.parseXml(await response.text());
    const region = response.headers.get("x-amz-bucket-region") ?? this.region;
    let hint = "";
    if (region !== this.region) hint = `. The bucket is in ${region}: set AWS_REGION`;
    else if (status === 403) hint = `. ${this.sign ? "Check" : "Set"} AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY`;
    throw new RequestError(`${path}: ${Code}${Message ? `: ${Message.replace(/\.$/, "")}` : ""}${hint}`, status);
  }
}

/** A client set up from the standard `AWS_*` variables, and from nothing else. */
export async function connectS3(): Promise<S3> {
  const [{ AwsV4Signer }, { XMLParser }] = await Promise.all([loadAws4Fetch(), loadXmlParser()]);
  const variable = (name: string): string | undefined => Deno.env.get(`AWS_${name}`) || undefined;
  const region = variable("REGION") ?? variable("DEFAULT_REGION") ?? "us-east-1";
  const endpoint = (variable("ENDPOINT_URL_S3") ?? variable("ENDPOINT_URL"))?.replace(/\/+$/, "");
  if (endpoint && !/^https?:\/\/./.test(endpoint)) {
    throw new KindlingError(`AWS_ENDPOINT_URL must start with http:// or https://, but is ${endpoint}`);
  }
  const [accessKeyId, secretAccessKey] = [variable("ACCESS_KEY_ID"), variable("SECRET_ACCESS_KEY")];
  if (!accessKeyId !== !secretAccessKey) {
    throw new KindlingError("Set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither for a public bucket");
  }
  const keys = {
    accessKeyId: accessKeyId!,
    secretAccessKey: secretAccessKey!,
    sessionToken: variable("SESSION_TOKEN"),
  };
  const cache = new Map<string, ArrayBuffer>();
  const sign: Sign = async (method, url, headers) =>
    (await new AwsV4Signer({ ...keys, service: "s3", region, cache, method, url, headers }).sign()).headers;
  const parser = new XMLParser({
    ignoreDeclaration: true,
    parseTagValue: false,
    trimValues: false,
    htmlEntities: true,
    isArray: (name) => name === "Contents" || name === "CommonPrefixes",
  });
  const parseXml = (text: string): Answer =>
    Object.values(parser.parse(text)).find((root) => typeof root === "object") as Answer | undefined ?? {};
  return new S3(region, endpoint, accessKeyId ? sign : undefined, parseXml);
}
