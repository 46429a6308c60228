// Reads the Temporal server, namespace and task queue from the environment.
import { readFileSync } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { codeOf, type Env, field, LonghaulError, messageOf } from '../../core/index.js';

export interface QueueSettings {
  namespace: string;
  taskQueue: string;
  /** These options fit both the client's `Connection` and the worker's `NativeConnection`. */
  connection: {
    address: string;
    apiKey?: string;
    tls: false | { serverRootCACertificate?: Buffer; clientCertPair?: { crt: Buffer; key: Buffer } };
  };
}

export const PEERS = ['@temporalio/client', '@temporalio/worker', '@temporalio/workflow', '@temporalio/activity', 'pg'];

const PREFIX = 'LONGHAUL_TEMPORAL_';
const invalid = (message: string) => new LonghaulError('invalid_setting', message);

/** Returns undefined unless `LONGHAUL_TEMPORAL_ADDRESS` is set. */
export function queueSettings(env: Env): QueueSettings | undefined {
  const text = (name: string) => env[PREFIX + name]?.trim() || undefined;
  const address = text('ADDRESS');
  if (!address) return undefined;
  if (!/^([\w.-]+|\[[\da-f:]+\])(:\d+)?$/i.test(address))
    throw invalid(`${PREFIX}ADDRESS must be HOST:PORT, such as localhost:7233. For TLS, set ${PREFIX}TLS=true.`);

  const [ca, crt, key] = ['TLS_CA', 'TLS_CERT', 'TLS_KEY'].map((name) => {
    const path = text(name);
    try {
      return path === undefined ? undefined : readFileSync(path);
    } catch (error) {
      // The error's message quotes the value, which may be the private key itself, so the message is not shown.
      const cause =
        getSystemErrorMap()
          .get(Number(field(error, 'errno')))
          ?.join(': ') ?? codeOf(error);
      throw invalid(`${PREFIX}${name} must be the path of a PEM file: ${cause}.`);
    }
  });
  if (!crt !== !key) throw invalid(`Set both ${PREFIX}TLS_CERT and ${PREFIX}TLS_KEY, or neither.`);
  const apiKey = text('API_KEY');
  const flag = text('TLS')?.toLowerCase() ?? String(Boolean(apiKey ?? ca ?? crt));
  if (!['true', '1', 'false', '0'].includes(flag)) throw invalid(`${PREFIX}TLS must be true or false.`);
  const tls = ['true', '1'].includes(flag) && {
    serverRootCACertificate: ca,
    clientCertPair: crt && key && { crt, key },
  };
  return {
    namespace: text('NAMESPACE') ?? 'default',
    taskQueue: text('TASK_QUEUE') ?? 'longhaul',
    connection: { address, apiKey, tls },
  };
}

export const unreachable = ({ connection, namespace }: QueueSettings, error: unknown): LonghaulError =>
  new LonghaulError(
    'temporal_unavailable',
    `Cannot use the namespace ${namespace} of Temporal at ${connection.address}: ${rootCause(error)}. Check the ${PREFIX} variables, and that the server is up.`,
  );

/** Temporal wraps the reason in errors that say only what was being tried. */
export const rootCause = (error: unknown): string =>
  error instanceof Error && error.cause ? rootCause(error.cause) : messageOf(error).replace(/\.$/, '');
