// Which proxy kubectl would use. undici's own reading of NO_PROXY knows no address ranges, and proxies loopback.
import { BlockList, isIP, isIPv6 } from 'node:net';
import { InputError } from '../../util/errors.ts';

const LOOPBACK = ['127.0.0.0/8', '::1'];

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIPv6(address) ? 'ipv6' : 'ipv4');
const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

/** `range` is one address, or in CIDR notation. */
function inRange(address: string, range: string): boolean {
  const [, base = range, bits] = /^(.*)\/(\d+)$/.exec(range) ?? [];
  const width = isIPv6(base) ? 128 : 32;
  if (!isIP(base) || Number(bits) > width) return false;
  const list = new BlockList();
  list.addSubnet(base, Number(bits ?? width), familyOf(base));
  return list.check(address, familyOf(address));
}

/** Whether an entry of NO_PROXY covers the server. A leading dot or `*.` means subdomains only. */
function covers(entry: string, { hostname, port, protocol }: URL): boolean {
  if (entry === '*') return true;
  const [, name = entry, onlyPort] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (name === '' || (onlyPort && onlyPort !== (port || (protocol === 'https:' ? '443' : '80')))) return false;
  const host = withoutBrackets(hostname);
  if (isIP(host)) return inRange(host, withoutBrackets(name));
  return host === name || host.endsWith(name.replace(/^(\*?\.)?/, '.'));
}

function proxyUrl(text: string, setting: string): string {
  const url = text.includes('://') ? text.replace(/^socks5?h?:/, 'socks5:') : `http://${text}`;
  if (URL.canParse(url) && /^(https?|socks5):/i.test(url)) return url;
  // The text is not shown, since it may hold a password.
  throw new InputError(`${setting} must be an http, https or socks5 URL`);
}

/** The kubeconfig's own `proxy-url` overrides the environment, NO_PROXY included. */
export function proxyFor(server: string, configured: string, env: NodeJS.ProcessEnv): string | undefined {
  if (configured) return proxyUrl(configured, "the kubeconfig's proxy-url");
  const url = new URL(server);
  const read = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const variable = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const exempt = [...LOOPBACK, ...read('NO_PROXY').toLowerCase().split(',')];
  const direct = !read(variable) || url.hostname === 'localhost' || exempt.some((entry) => covers(entry.trim(), url));
  return direct ? undefined : proxyUrl(read(variable), variable);
}
