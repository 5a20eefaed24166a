/**
 * Finds a Kubernetes API server and the credentials for it.
 * @module
 */
import { Buffer } from "node:buffer";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { KindlingError } from "../../core/errors.ts";
import { loadYaml } from "../../deps.ts";
import type { ClusterOptions, Manifest } from "./options.ts";

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";
/** A plugin's credentials are renewed this long before they expire. */
const RENEW_MILLIS = 60_000;

/** The options that choose a cluster. None is a secret. */
export type KubeChoice = Pick<ClusterOptions, "kubeconfig" | "context" | "namespace">;

/** A bearer token, or a client certificate and its key. */
export interface KubeCredentials {
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
}

/** How to reach an API server. */
export interface KubeAccess {
  readonly server: string;
  readonly namespace: string;
  readonly tls: { readonly ca?: string; readonly servername?: string; readonly rejectUnauthorized?: boolean };
  /** Asked for each request, since tokens are rotated. */
  credentials(): KubeCredentials | Promise<KubeCredentials>;
}

/** Whether this process runs in a pod. */
export function isInPod(): boolean {
  return Deno.env.has("KUBERNETES_SERVICE_HOST");
}

/** Looks in the `kubeconfig` option, `KUBECONFIG`, the pod's service account and `~/.kube/config`, in that order. */
export async function findAccess(choice: KubeChoice): Promise<KubeAccess> {
  const named = choice.kubeconfig ?? Deno.env.get("KUBECONFIG");
  const access = !named && !choice.context && isInPod() && existsSync(SERVICE_ACCOUNT)
    ? inCluster()
    : await fromKubeconfig((named || join(homedir(), ".kube", "config")).split(delimiter), choice.context);
  return { ...access, namespace: choice.namespace ?? access.namespace };
}

function inCluster(): KubeAccess {
  const read = (name: string): string => Deno.readTextFileSync(join(SERVICE_ACCOUNT, name)).trim();
  const host = Deno.env.get("KUBERNETES_SERVICE_HOST")!;
  return {
    server: `https://${host.includes(":") ? `[${host}]` : host}:${Deno.env.get("KUBERNETES_SERVICE_PORT")}`,
    namespace: read("namespace"),
    tls: { ca: read("ca.crt") },
    credentials: () => ({ token: read("token") }),
  };
}

/** A context, cluster or user, with the folder that its paths start from. */
interface Entry {
  readonly fields: Manifest;
  readonly folder: string;
}

async function fromKubeconfig(paths: string[], contextName: string | undefined): Promise<KubeAccess> {
  const { parseDocument } = await loadYaml(), where = paths.join(delimiter);
  const files = paths.filter((path) => existsSync(path)).map((path) => {
    const document = parseDocument(Deno.readTextFileSync(path)), [error] = document.errors;
    // The parser's own message quotes the file, which holds credentials.
    if (error) throw new KindlingError(`${path}:${error.linePos?.[0].line}: this kubeconfig is not valid YAML.`);
    return { config: (document.toJS() ?? {}) as Manifest, folder: dirname(resolve(path)) };
  });
  if (files.length === 0) throw new KindlingError(`There is no kubeconfig at ${where}. Set cluster.kubeconfig.`);

  /** Of several files, the first that has a name wins. */
  function entry(kind: "context" | "cluster" | "user", name: string): Entry {
    for (const { config, folder } of files) {
      const found = config[`${kind}s`]?.find((it: Manifest) => it.name === name);
      if (found) return { fields: found[kind] ?? {}, folder };
    }
    throw new KindlingError(`The kubeconfig ${where} has no ${kind} named ${JSON.stringify(name)}.`);
  }

  contextName ??= files.map(({ config }) => config["current-context"]).find(Boolean);
  if (!contextName) throw new KindlingError(`The kubeconfig ${where} has no current context. Set cluster.context.`);
  const context = entry("context", contextName).fields, cluster = entry("cluster", context.cluster);
  const user = context.user ? entry("user", context.user) : { fields: {}, folder: "" } as Entry;
  // To pass over these would be to act as someone else, or by another route, than the file says.
  const unsupported = ["auth-provider", "username", "as", "proxy-url"]
    .find((field) => user.fields[field] || cluster.fields[field]);
  if (unsupported) throw new KindlingError(`The kubeconfig ${where} uses ${unsupported}, which is not supported.`);
  const ca = pemOf(cluster, "certificate-authority");
  return {
    server: cluster.fields.server,
    namespace: context.namespace ?? "default",
    tls: {
      ca,
      servername: cluster.fields["tls-server-name"],
      rejectUnauthorized: cluster.fields["insecure-skip-tls-verify"] !== true,
    },
    credentials: user.fields.exec ? pluginCredentials(user, cluster, ca) : () => ({
      token: fileOf(user, "tokenFile")?.trim() ?? user.fields.token,
      cert: pemOf(user, "client-certificate"),
      key: pemOf(user, "client-key"),
    }),
  };
}

function fileOf({ fields, folder }: Entry, field: string): string | undefined {
  return fields[field] ? Deno.readTextFileSync(resolve(folder, fields[field])) : undefined;
}

function pemOf(entry: Entry, field: string): string | undefined {
  const data = entry.fields[`${field}-data`];
  return data ? Buffer.from(data, "base64").toString() : fileOf(entry, field);
}

/** Credentials from the user's `exec` plugin, as managed clusters have it. */
function pluginCredentials(user: Entry, cluster: Entry, ca: string | undefined): () => Promise<KubeCredentials> {
  const { apiVersion, command, args, env, provideClusterInfo } = user.fields.exec;
  const about = { server: cluster.fields.server, "certificate-authority-data": ca && btoa(ca) };
  const spec = { interactive: false, cluster: provideClusterInfo ? about : undefined };
  let renewAt = 0, current: Promise<KubeCredentials>;

  async function run(): Promise<KubeCredentials> {
    const variables = Object.fromEntries((env ?? []).map(({ name, value }: Manifest) => [name, value]));
    const { success, stdout } = await new Deno.Command(
      /[\\/]/.test(command) ? resolve(user.folder, command) : command,
      {
        args: args ?? [],
        env: { ...variables, KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: "ExecCredential", spec }) },
        stderr: "inherit",
      },
    ).output();
    const status = success && await new Response(stdout).json().then((answer) => answer.status, () => undefined);
    if (!status) throw new KindlingError(`The kubeconfig's command ${command} gave no credentials.`);
    if (status.expirationTimestamp) renewAt = Date.parse(status.expirationTimestamp) - RENEW_MILLIS;
    return { token: status.token, cert: status.clientCertificateData, key: status.clientKeyData };
  }

  return () => {
    if (Date.now() < renewAt) return current;
    renewAt = Infinity;
    current = run();
    current.catch(() => renewAt = 0);
    return current;
  };
}
