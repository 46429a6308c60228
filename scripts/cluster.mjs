// Starts Postgres and Temporal on loopback, and prints the variables that point Longhaul at them.
import { parseArgs } from 'node:util';
import { startCluster } from './local-cluster.mjs';

const USAGE = 'Usage: node scripts/cluster.mjs [--no-temporal]';
const parent = process.ppid;

try {
  const { values } = parseArgs({ options: { 'no-temporal': { type: 'boolean' }, help: { type: 'boolean' } } });
  if (values.help) console.log(USAGE);
  else {
    const cluster = await startCluster({ temporal: !values['no-temporal'] });
    const stop = () => void cluster.stop().then(() => process.exit());
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, stop);
    setInterval(() => process.ppid !== parent && stop(), 500);
    for (const [name, value] of Object.entries(cluster.env)) console.log(`export ${name}=${value}`);
    console.error('The cluster is up. Ctrl-C stops it and erases its data.');
  }
} catch (error) {
  console.error(error.code?.startsWith('ERR_PARSE_ARGS') ? `${error.message}\n${USAGE}` : error.message);
  process.exitCode = 1;
}
