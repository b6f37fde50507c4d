// The emulated machine that runs the kubelet, and what its console says.
import { Child } from '../support/processes.ts';
import { program } from '../support/programs.ts';
import type { Disk } from './disk.ts';

export interface GuestPorts {
  readonly api: number;
  readonly proxy: number;
  readonly kubelet: number;
}

export interface Kill {
  readonly pod: string;
  readonly container: string;
}

const KILL = /"Killing container with a grace period" pod="[^/"]+\/([^"]+)".* containerName="([^"]+)"/;
const FAILED_LIVENESS = /"Probe failed" probeType="Liveness"/;

function qemuArgs({ kernel, image }: Disk, { api, proxy, kubelet }: GuestPorts): string[] {
  const boot = 'root=/dev/nvme0n1 rootwait rw init=/init console=ttyS0 mitigations=off quiet panic=-1';
  const options = {
    accel: 'tcg,tb-size=1024',
    cpu: 'Nehalem',
    smp: '2',
    m: '4096',
    display: 'none',
    serial: 'stdio',
    kernel,
    append: `${boot} API_PORT=${api} PROXY_PORT=${proxy}`,
    drive: `file=${image},format=raw,if=none,id=disk,cache=unsafe`,
    netdev: `user,id=net,ipv6=off,hostfwd=tcp:127.0.0.1:${kubelet}-:${kubelet}`,
  };
  // The kernel has NVMe built in, so it needs no initrd.
  const devices = ['nvme,drive=disk,serial=1', 'virtio-net-pci,netdev=net,romfile='];
  return [
    '-nodefaults',
    '-no-reboot',
    ...Object.entries(options).flatMap(([name, value]) => [`-${name}`, value]),
    ...devices.flatMap((device) => ['-device', device]),
  ];
}

/** The kubelet's log is the record here: events are rate-limited, and are lost while the API server is down. */
export class Guest {
  /** Every container that the kubelet has killed. One that exits by itself is not here. */
  readonly kills: Kill[] = [];
  /** The log line of every liveness probe that failed. */
  readonly failedLiveness: string[] = [];
  readonly qemu: Child;

  constructor(disk: Disk, ports: GuestPorts) {
    const command = [program('qemu-system-x86_64'), ...qemuArgs(disk, ports)];
    this.qemu = new Child('nice', command, { onLine: (line) => this.#read(line) });
  }

  #read(line: string): void {
    const [, pod, container] = KILL.exec(line) ?? [];
    if (pod && container) this.kills.push({ pod, container });
    if (FAILED_LIVENESS.test(line)) this.failedLiveness.push(line);
  }
}
