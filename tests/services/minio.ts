// A real MinIO server, which .ci/install_s3 provides.

import { setTimeout as sleep } from "node:timers/promises";
import type { Folder } from "../folder_support.ts";

/** The server's credentials. */
export const keys = { accessKeyId: "kindling", secretAccessKey: crypto.randomUUID() };

/** Starts a server. Its `variables` lead Kindling to it. */
export async function startMinio(folder: Folder, hostname = "127.0.0.1") {
  const listener = Deno.listen({ hostname, port: 0 });
  const address = `${hostname}:${listener.addr.port}`;
  listener.close();
  const child = new Deno.Command("minio", {
    args: ["server", folder.path("data"), "--address", address, "--certs-dir", folder.path("certs"), "--quiet"],
    env: {
      MINIO_UPDATE: "off",
      MINIO_CALLHOME_ENABLE: "off",
      MINIO_BROWSER: "off",
      MINIO_ROOT_USER: keys.accessKeyId,
      MINIO_ROOT_PASSWORD: keys.secretAccessKey,
    },
    stdout: "null",
    stderr: "null",
  }).spawn();
  const url = `http://${address}`;
  const isReady = () => fetch(`${url}/minio/health/cluster`, { method: "HEAD" }).then(({ ok }) => ok, () => false);
  for (let tries = 0; tries < 600 && !await isReady(); tries++) await sleep(100);
  const variables = {
    AWS_ENDPOINT_URL_S3: url,
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: keys.accessKeyId,
    AWS_SECRET_ACCESS_KEY: keys.secretAccessKey,
    AWS_SESSION_TOKEN: "",
  };
  return Object.assign(child, { url, variables });
}
