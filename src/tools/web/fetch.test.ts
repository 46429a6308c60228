import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { agent, eventually, PNG } from '../../../test/harness.js';
import { fakeClock } from '../../testing/index.js';
import { session } from '../session.fixture.js';

async function site(pages) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request);
    pages[request.url](response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  return { host, url: `http://${host}`, requests, server };
}

const page =
  (type, body, status = 200) =>
  (response) =>
    response.writeHead(status, { 'content-type': type }).end(body);
const redirect = (location) => (response) => response.writeHead(302, { location, 'set-cookie': 'a=b' }).end();

async function browsing({ approve = (_request) => true, ...options } = {}) {
  const profile = { model: { cache: 'off' }, tools: { web_fetch: true } };
  const { call } = await session({ request: { profile }, runOptions: { approve }, ...options });
  return (url) => call('web_fetch', { url });
}

describe('web_fetch', () => {
  test('asks for each host and port, and sends nothing to one that is refused', async () => {
    const [yes, no] = [await site({ '/': page('text/plain', 'Hi.') }), await site({})];
    const scopes = [];
    const fetch = await browsing({
      approve: ({ scope }) => ({ approved: scopes.push(scope) === 1, always: true }),
    });
    expect([await fetch(yes.url), await fetch(yes.url)]).toEqual(['Hi.', 'Hi.']);
    expect([await fetch(no.url), no.requests]).toEqual([expect.stringMatching(/^denied: /), []]);
    expect(scopes).toEqual([`web_fetch from ${yes.host}`, `web_fetch from ${no.host}`]);
  });

  test('one yes covers a host for the rest of the turn, across a restart and for calls side by side', async () => {
    const { url, requests } = await site({ '/': page('text/plain', 'Hi.') });
    const fetches = (count) => ({ calls: Array(count).fill({ name: 'web_fetch', input: { url } }) });
    const { run, open, request } = await agent({ script: [fetches(2), fetches(1), 'Read.', fetches(1)] });
    const park = { approve: 'park' as const };
    const { conversation } = await run({ profile: { tools: { web_fetch: true } } }, park);
    const again = open();
    const { approvals } = await again.conversation(conversation);
    expect(approvals).toHaveLength(1);
    await again.answer(conversation, approvals[0].id, true);
    const resumed = await again.run(request({ conversation, task: undefined }), park);
    expect([resumed.text, requests.length]).toEqual(['Read.', 3]);
    expect([(await again.run(request({ conversation }), park)).outcome, requests.length]).toEqual(['blocked', 3]);
  });

  test('turns HTML into readable text', async () => {
    const html = `<html><head><title>T</title><style>p{}</style></head><body><nav>Menu</nav><h2>Fish &amp; chips</h2>
      <script>run()</script><p>See <a href="../b">this</a> and <a href="#top">that</a>.</p><pre>a\n  b</pre>
      <table><tr><th>x</th><th>y</th></tr><tr><td>1</td><td>2</td></tr></table></body></html>`;
    const { url } = await site({ '/docs/a': page('text/html', html) });
    expect(await (await browsing())(`${url}/docs/a`)).toBe(
      `## Fish & chips\n\nSee this [${url}/b] and that.\n\na\n  b\n\n| x | y\n| 1 | 2`,
    );
  });

  test('reads the charset from the header, the page or its mark, and refuses what is not text', async () => {
    const { url } = await site({
      '/0': page('text/plain; charset=ISO-8859-1', Buffer.from([0x80, 0xe9])),
      '/1': page('text/html', Buffer.from('<meta charset="shift_jis">\x93\xfa\x96\x7b', 'latin1')),
      '/2': page('application/json', Buffer.from('\uFEFF"é"', 'utf16le')),
      '/3': page('text/plain; charset=nonsense', 'é'),
      '/4': page('application/octet-stream', PNG),
      '/5': page('text/html', '<p>Gone.', 404),
    });
    const fetch = await browsing();
    const texts = [];
    for (let i = 0; i <= 5; i++) texts.push(await fetch(`${url}/${i}`));
    const refusals = [/^binary: /, /^HTTP 404\nGone\.$/].map((text) => expect.stringMatching(text));
    expect(texts).toEqual(['€é', '日本', '"é"', 'é', ...refusals]);
  });

  test('follows a redirect on its host with no cookie, and hands back one that leaves it', async () => {
    const other = await site({});
    const { url, requests } = await site({
      '/old': redirect('/new'),
      '/new': page('text/plain', 'Here.'),
      '/away': redirect(`${other.url}/x`),
      '/loop': redirect('/loop'),
    });
    const fetch = await browsing();
    expect([await fetch(`${url}/old`), requests[1].headers.cookie]).toEqual(['Here.', undefined]);
    expect([await fetch(`${url}/away`), other.requests]).toEqual([expect.stringContaining(`fetch ${other.url}/x`), []]);
    expect(await fetch(`${url}/loop`)).toContain('more than 5 times');
  });

  test('takes only http and https, without a login, and says why a fetch failed', async () => {
    const { host, url, requests, server } = await site({});
    const fetch = await browsing();
    for (const wrong of ['data:text/plain,hi', `ftp://${host}/`, 'no address', `http://me:word@${host}/`])
      expect(await fetch(wrong)).toMatch(/^invalid_url: /);
    server.close();
    expect([requests, await fetch(url)]).toEqual([[], expect.stringMatching(/^fetch_failed: .*ECONNREFUSED/)]);
  });

  test('stops reading a page that is endless, and gives up on one that stalls or takes minutes to convert', async () => {
    const clock = fakeClock();
    const { url, requests } = await site({
      '/endless': (response) => {
        const more = () => response.write('a line of text\n'.repeat(20_000));
        response.on('drain', more);
        more();
      },
      '/slow': page('text/html', '<td><p>'.repeat(300_000)),
      '/stalls': (response) => response.write('A start'),
    });
    const fetch = await browsing({ clock });
    expect(await fetch(`${url}/endless`)).toMatch(/characters cut.*first 5 MB were read\.\]$/s);
    const converting = once(process, 'worker');
    for (const path of ['/stalls', '/slow']) {
      const fetching = fetch(url + path);
      await eventually(() => expect(requests.at(-1).url).toBe(path));
      if (path === '/slow') await converting;
      await clock.advance(30_000);
      expect(await fetching).toMatch(/^timed_out: /);
    }
  });
});
