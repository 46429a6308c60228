// Postgres and Temporal on free loopback ports, with their data in a temporary folder. For trials, tests and the benchmark.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import {
  chownSync,
  closeSync,
  existsSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';

const run = promisify(execFile);
const HOST = '127.0.0.1';
const START_MS = 90_000;
const DEBIAN = '/usr/lib/postgresql';

/**
 * Reads the servers' process ids, a line for each change, until its input ends, as it does however this process ends.
 * Then it stops them and removes the folder. SIGQUIT makes Postgres end its own children first.
 */
const WATCHDOG = `
  while read -r line; do pids=$line; done
  for pid in $pids; do kill -QUIT "$pid"; done
  for pid in $pids; do n=0; while kill -0 "$pid" && [ $((n += 1)) -lt 50 ]; do sleep 0.1; done; done
  rm -rf "$1"`;

function programAt(name, folders, remedy) {
  const path = folders.map((folder) => join(folder, name)).find((each) => existsSync(each));
  if (!path) throw new Error(`There is no ${name} on PATH. ${remedy}`);
  return path;
}

const onPath = () => (process.env.PATH ?? '').split(delimiter).filter(Boolean);

function postgresFolder() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  const folders = [...versions.map((version) => join(DEBIAN, version, 'bin')), ...onPath()];
  return dirname(programAt('initdb', folders, 'Install PostgreSQL, as with: apt-get install postgresql'));
}

const temporalProgram = () =>
  programAt(
    'temporal',
    [...onPath(), join(homedir(), '.cache/longhaul-ci/temporal/bin')],
    'Install it, as with: micromamba install -c conda-forge temporalio-cli',
  );

/** Postgres refuses to run as root. */
function unprivileged() {
  if (process.getuid() !== 0) return {};
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody'])));
  return { uid, gid };
}

/** From below the range that the system gives to clients, one of which could take the port during a restart. */
async function freePort() {
  for (;;) {
    const port = 10_000 + Math.floor(Math.random() * 20_000);
    const server = createServer().listen(port, HOST);
    try {
      await once(server, 'listening');
      await once(server.close(), 'close');
      return port;
    } catch (error) {
      if (error.code !== 'EADDRINUSE') throw error;
    }
  }
}

/** Servers in one folder, none of which outlives this process. */
function servers() {
  const folder = mkdtempSync(join(tmpdir(), 'longhaul-cluster-'));
  const watchdog = spawn('sh', ['-c', WATCHDOG, 'sh', folder], { detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
  const swept = once(watchdog, 'exit');
  const running = new Set();
  const tell = () =>
    watchdog.stdin.writable && watchdog.stdin.write(`${[...running].map(({ pid }) => pid).join(' ')}\n`);

  /** Resolves, once `answers` does, to a function that stops the server by a signal. */
  async function start(name, [program, ...args], options, answers) {
    if (!watchdog.stdin.writable) throw new Error('The cluster has been stopped.');
    const path = join(folder, `${name}.log`);
    const log = openSync(path, 'a');
    const child = spawn(program, args, { cwd: folder, detached: true, stdio: ['ignore', log, log], ...options });
    closeSync(log);
    await once(child, 'spawn');
    running.add(child);
    tell();
    const ended = once(child, 'exit').then(() => running.delete(child) && tell());
    const deadline = Date.now() + START_MS;
    while (!(await answers().then(Boolean, () => false))) {
      if (!running.has(child) || Date.now() > deadline)
        throw new Error(`${name} did not start:\n${readFileSync(path, 'utf8').slice(-2000)}`);
      await sleep(50);
    }
    return (signal) => child.kill(signal) && ended;
  }

  async function stop() {
    watchdog.stdin.end();
    await swept;
  }
  return { folder, start, stop };
}

async function startPostgres({ folder, start }) {
  const [bin, user, port] = [postgresFolder(), unprivileged(), await freePort()];
  const [data, passwordFile] = [join(folder, 'postgres'), join(folder, 'password')];
  const password = `p1${randomBytes(12).toString('hex')}`;
  writeFileSync(passwordFile, password);
  if (user.uid) for (const path of [folder, passwordFile]) chownSync(path, user.uid, user.gid);
  const setUp = ['-D', data, '-U', 'longhaul', '--pwfile', passwordFile, '-A', 'scram-sha-256', '-E', 'UTF8'];
  await run(join(bin, 'initdb'), [...setUp, '--no-locale', '--no-sync'], { cwd: folder, ...user });

  const urlOf = (database) => `postgres://longhaul:${password}@${HOST}:${port}/${database}`;
  async function sql(text) {
    const client = new pg.Client(urlOf('postgres')).on('error', () => {});
    await client.connect();
    return client.query(text).finally(() => client.end());
  }
  const command = [join(bin, 'postgres'), '-D', data, '-h', HOST, '-p', String(port), '-k', ''];
  const launch = () => start('Postgres', command, user, () => sql('SELECT 1'));
  let stop = await launch();
  let databases = 0;
  return {
    async newDatabase() {
      const name = `longhaul_${++databases}`;
      await sql(`CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    /** `immediate` is a crash: the server recovers from its log. `whileDown` is awaited before it starts again. */
    async restartPostgres({ mode = 'fast', whileDown = async () => {} } = {}) {
      await stop(mode === 'immediate' ? 'SIGQUIT' : 'SIGINT');
      try {
        await whileDown();
      } finally {
        stop = await launch();
      }
    },
  };
}

async function startTemporal({ folder, start }) {
  const [program, port] = [temporalProgram(), await freePort()];
  const address = `${HOST}:${port}`;
  const command = [
    [program, 'server', 'start-dev', '--headless', '--ip', HOST, '--port', String(port)],
    ['--db-filename', join(folder, 'temporal.db'), '--log-level', 'error'],
    ['--dynamic-config-value', 'frontend.enableServerVersionCheck=false'],
  ].flat();
  // Without the user's own TEMPORAL_ variables and profiles, which are for some other server.
  const options = { env: { PATH: process.env.PATH, HOME: folder } };
  const answers = () => run(program, ['workflow', 'count', '--address', address], { ...options, timeout: 10_000 });
  const launch = () => start('Temporal', command, options, answers);
  let stop = await launch();
  return {
    address,
    /** It is killed, and starts again from its database file. */
    async restartTemporal({ whileDown = async () => {} } = {}) {
      await stop('SIGKILL');
      try {
        await whileDown();
      } finally {
        stop = await launch();
      }
    },
  };
}

/** `env` holds the variables that point Longhaul at the cluster. `newDatabase` gives the URL of another, empty one. */
export async function startCluster({ temporal: withTemporal = true } = {}) {
  const place = servers();
  try {
    const [postgres, { address, ...temporal }] = await Promise.all([
      startPostgres(place),
      withTemporal ? startTemporal(place) : {},
    ]);
    const env = {
      LONGHAUL_DATABASE_URL: await postgres.newDatabase(),
      ...(address && { LONGHAUL_TEMPORAL_ADDRESS: address }),
    };
    return { env, ...postgres, ...temporal, stop: place.stop };
  } catch (error) {
    await place.stop();
    throw error;
  }
}
