// Temporal behind a proxy that asks what a hosted one does: TLS, a client certificate and an API key.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { usingCluster } from './cluster.js';
import { BIN, commandLine, launch } from './command.js';
import { call } from './harness.js';

const { joinCluster } = usingCluster();
const API_KEY = 'temporal-key-0123456789';

function certificatesIn(folder) {
  const make = (name, ...more) => {
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name}`.split(' ');
    const files = ['-keyout', `${name}.key`, '-out', `${name}.pem`];
    execFileSync('openssl', [...request, ...files, ...more], { cwd: folder, stdio: 'ignore' });
  };
  make('ca');
  const leaf = '-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost';
  for (const name of ['server', 'client']) make(name, ...leaf.split(' '));
}

async function guarding(address, folder) {
  const [ca, cert, key] = ['ca.pem', 'server.pem', 'server.key'].map((name) => readFileSync(join(folder, name)));
  const upstream = connect(`http://${address}`).on('error', () => {});
  const server = createSecureServer({ ca, cert, key, requestCert: true }).on('stream', (stream, headers) => {
    stream.on('error', () => {});
    if (headers.authorization !== `Bearer ${API_KEY}`) {
      const refusal = { 'content-type': 'application/grpc', 'grpc-status': '16', 'grpc-message': 'wrong key' };
      return stream.respond(refusal, { endStream: true });
    }
    const onward = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.close());
    let trailers;
    stream.on('close', () => onward.close()).on('wantTrailers', () => stream.sendTrailers(trailers ?? {}));
    onward.on('trailers', (given) => (trailers = given));
    onward.on('response', (given) => {
      if (stream.closed) return;
      if ('grpc-status' in given) return stream.respond(given, { endStream: true });
      stream.respond(given, { waitForTrailers: true });
      onward.pipe(stream);
    });
    stream.pipe(onward);
  });
  await once(server.listen(0, 'localhost'), 'listening');
  onTestFinished(() => {
    server.close();
    upstream.destroy();
  });
  return `localhost:${server.address().port}`;
}

test('both ends connect by TLS with a certificate and a key, which no command or journal gets', async () => {
  const place = await commandLine({ script: [call('execute_command', { command: 'env' }), 'Done.'] });
  const cluster = await joinCluster(place);
  certificatesIn(place.base);
  Object.assign(place.env, {
    LONGHAUL_TEMPORAL_ADDRESS: await guarding(place.env.LONGHAUL_TEMPORAL_ADDRESS, place.base),
    LONGHAUL_TEMPORAL_API_KEY: API_KEY,
    LONGHAUL_TEMPORAL_TLS_CA: join(place.base, 'ca.pem'),
    LONGHAUL_TEMPORAL_TLS_CERT: join(place.base, 'client.pem'),
    LONGHAUL_TEMPORAL_TLS_KEY: join(place.base, 'client.key'),
  });
  await cluster.worker('w');
  const { code, stderr, report } = await place.longhaul(['go']);
  expect(code, stderr).toBe(0);
  const recorded = JSON.stringify(await cluster.treeOf(report.conversation));
  expect(recorded).toContain('WORKER=w');
  expect(recorded).not.toMatch(/TEMPORAL_API_KEY|DATABASE_URL/);

  for (const [env, reason] of [
    [{ LONGHAUL_TEMPORAL_API_KEY: 'another-key-0123456789' }, /wrong key/],
    [{ LONGHAUL_TEMPORAL_NAMESPACE: 'nowhere' }, /nowhere is not found/],
    [{ LONGHAUL_TEMPORAL_TLS_CA: '' }, /certificate/],
    [{ LONGHAUL_DATABASE_URL: '' }, /Set LONGHAUL_DATABASE_URL/],
  ]) {
    const options = { cwd: place.root, env: Object.assign({}, place.env, env) };
    const ends = [['worker'], ['run', 'go']].map((args) => launch([process.execPath, BIN, ...args], options).ended);
    for (const end of await Promise.all(ends))
      expect([end.code, end.stderr]).toEqual([2, expect.stringMatching(reason)]);
  }
});
