// The guest's kernel and disk: Debian's containerd, the kubelet, their settings and the images.
import { chmodSync, cpSync, mkdirSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { KeyPair } from '../support/certificates.ts';
import { Scratch } from '../support/processes.ts';
import { program } from '../support/programs.ts';
import { output } from './host.ts';
import { PAUSE_IMAGE, writeImages } from './images.ts';

const PACKAGES = [
  'linux-image-cloud-amd64',
  'busybox-static',
  'containerd',
  'runc',
  'containernetworking-plugins',
  'iptables',
  'mount',
  'util-linux',
  'kmod',
  'libc-bin',
];

const CONTAINERD = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE_IMAGE}"
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
`;

const POD_NETWORK = {
  cniVersion: '1.0.0',
  name: 'pods',
  plugins: [
    { type: 'bridge', bridge: 'cni0', isDefaultGateway: true, ipam: { type: 'host-local', subnet: '10.244.0.0/24' } },
  ],
};

export interface KubeletSettings {
  readonly apiPort: number;
  readonly apiCaFile: string;
  readonly identity: KeyPair;
  readonly port: number;
  /** The authority of those who may call the kubelet. */
  readonly clientCa: string;
}

export interface Disk {
  readonly kernel: string;
  readonly image: string;
}

function kubeletFiles({ apiPort, apiCaFile, identity, port, clientCa }: KubeletSettings): Record<string, unknown> {
  const cluster = {
    server: `https://10.0.2.2:${apiPort}`,
    'tls-server-name': 'kubernetes.default.svc',
    'certificate-authority': 'api-ca.crt',
  };
  return {
    'etc/kubernetes/api-ca.crt': readFileSync(apiCaFile, 'utf8'),
    'etc/kubernetes/client-ca.crt': clientCa,
    'etc/kubernetes/node.crt': identity.cert,
    'etc/kubernetes/node.key': identity.key,
    'etc/kubernetes/kubeconfig': {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'host',
      clusters: [{ name: 'host', cluster }],
      users: [{ name: 'node', user: { 'client-certificate': 'node.crt', 'client-key': 'node.key' } }],
      contexts: [{ name: 'host', context: { cluster: 'host', user: 'node' } }],
    },
    'etc/kubernetes/kubelet.json': {
      apiVersion: 'kubelet.config.k8s.io/v1beta1',
      kind: 'KubeletConfiguration',
      port,
      cgroupDriver: 'cgroupfs',
      makeIPTablesUtilChains: false,
      runtimeRequestTimeout: '10m',
      clusterDNS: ['10.96.0.10'],
      authentication: { x509: { clientCAFile: '/etc/kubernetes/client-ca.crt' } },
    },
  };
}

/** Packages are only unpacked, so this does the little that their scripts would. Returns the kernel's path. */
async function unpackDebian(root: string): Promise<string> {
  const include = `--include=${PACKAGES.join(',')}`;
  await output(program('mmdebstrap'), ['--variant=extract', '--skip=chroot/mount', include, 'bookworm', root]);
  const busybox = join(root, 'bin/busybox');
  const [version = ''] = readdirSync(join(root, 'lib/modules'));
  await output(busybox, ['depmod', '-b', root, version]);
  for (const folder of ['proc', 'sys', 'run', 'applets', 'var/log']) mkdirSync(join(root, folder), { recursive: true });
  for (const applet of (await output(busybox, ['--list'])).split('\n'))
    symlinkSync('/bin/busybox', join(root, 'applets', applet));
  symlinkSync('iptables-legacy', join(root, 'usr/sbin/iptables'));
  return join(root, 'boot', `vmlinuz-${version}`);
}

export async function buildDisk(kubelet: KubeletSettings): Promise<Disk> {
  const scratch = new Scratch();
  // apt downloads as a user of its own.
  chmodSync(scratch.path, 0o755);
  const [root, image] = [join(scratch.path, 'root'), join(scratch.path, 'disk.img')];
  const kernel = await unpackDebian(root);
  chmodSync(scratch.path, 0o700);

  const files = {
    'etc/passwd': 'root:x:0:0::/:/applets/sh\n',
    'etc/group': 'root:x:0:\n',
    'etc/hosts': '127.0.0.1 localhost\n',
    'etc/machine-id': `${'1'.repeat(32)}\n`,
    'etc/resolv.conf': '',
    'etc/containerd/config.toml': CONTAINERD,
    'etc/cni/net.d/pods.conflist': POD_NETWORK,
    ...kubeletFiles(kubelet),
  };
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    scratch.write(join('root', path), content);
  }
  writeFileSync(join(root, 'init'), readFileSync(new URL('init.sh', import.meta.url)), { mode: 0o755 });
  cpSync(program('kubelet'), join(root, 'usr/local/bin/kubelet'), { dereference: true });
  await writeImages(join(root, 'images'), join(root, 'bin/busybox'));
  await output(program('mke2fs'), ['-q', '-t', 'ext4', '-d', root, image, '6G']);
  return { kernel, image };
}
