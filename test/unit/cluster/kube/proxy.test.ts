import { expect, test } from 'vitest';
import { proxyFor } from '../../../../src/cluster/kube/proxy.ts';

const PROXY = 'http://proxy.test:3128';

test.each([
  ['api.corp.test', '', true],
  ['api.corp.test', '*', false],
  ['api.corp.test', 'other.test, CORP.test ,', false],
  ['corp.test', 'corp.test', false],
  ['mycorp.test', 'corp.test', true],
  ['api.corp.test', '.corp.test', false],
  ['corp.test', '.corp.test', true],
  ['api.corp.test', '*.corp.test', false],
  ['corp.test', '*.corp.test', true],
  ['api.corp.test', 'other.test corp.test', true],
  ['api.corp.test', 'corp.test:443', false],
  ['api.corp.test:6443', 'corp.test:443', true],
  ['api.corp.test:6443', 'corp.test:6443', false],
  ['api.corp.test', '192.0.2.0/24', true],
  ['192.0.2.7', '192.0.2.7', false],
  ['192.0.2.7', '192.0.2.7:6443', true],
  ['192.0.2.7', '2.7', true],
  ['192.0.2.7', '192.0.2.0/24', false],
  ['192.0.2.7', '192.0.2.128/25', true],
  ['192.0.2.7', '192.0.2.0/99,192.0.2.7/,:443', true],
  ['[2001:db8::7]', '2001:db8:0::7', false],
  ['[2001:db8::7]', '[2001:db8::7]:443', false],
  ['[2001:db8::7]', '2001:db8::/32', false],
  ['[2001:db8::7]', '192.0.2.0/24', true],
  ['localhost:6443', '', false],
  ['127.0.0.2', '', false],
  ['[::1]', '', false],
])('%s with NO_PROXY=%s has a proxy: %s', (host, NO_PROXY, proxied) => {
  expect(proxyFor(`https://${host}`, '', { HTTPS_PROXY: PROXY, NO_PROXY })).toBe(proxied ? PROXY : undefined);
});

test.each([
  ['https', { https_proxy: PROXY }, PROXY],
  ['https', { HTTPS_PROXY: PROXY, https_proxy: 'http://other.test' }, PROXY],
  ['https', { HTTPS_PROXY: 'proxy.test:3128' }, PROXY],
  ['https', { HTTPS_PROXY: 'socks5h://proxy.test:1080' }, 'socks5://proxy.test:1080'],
  ['https', { HTTPS_PROXY: PROXY, no_proxy: 'test' }, undefined],
  ['https', { HTTP_PROXY: PROXY, ALL_PROXY: PROXY }, undefined],
  ['http', { HTTP_PROXY: PROXY }, PROXY],
  ['http', { HTTPS_PROXY: PROXY }, undefined],
])('%s with %j', (scheme, env, expected) => expect(proxyFor(`${scheme}://api.test`, '', env)).toBe(expected));

test('a proxy that cannot be used is named, without its password', () => {
  expect(() => proxyFor('https://api.test', '', { HTTPS_PROXY: 'ftp://me:secret@proxy.test' })).toThrow(
    /^HTTPS_PROXY must be an http, https or socks5 URL$/,
  );
});
