import { words } from '../../../util/text.ts';

const BY_RELEASE = {
  0: `kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.tcp_syncookies net.ipv4.ping_group_range
      net.ipv4.ip_unprivileged_port_start`,
  27: 'net.ipv4.ip_local_reserved_ports',
  29: 'net.ipv4.tcp_keepalive_time net.ipv4.tcp_fin_timeout net.ipv4.tcp_keepalive_intvl net.ipv4.tcp_keepalive_probes',
  32: 'net.ipv4.tcp_rmem net.ipv4.tcp_wmem',
  37: 'net.ipv4.tcp_slow_start_after_idle net.ipv4.tcp_notsent_lowat',
};

/** The sysctls that every kubelet and Pod Security level allow, each with the first minor release that does. */
export const SAFE_SYSCTLS: ReadonlyMap<string, number> = new Map(
  Object.entries(BY_RELEASE).flatMap(([minor, names]) => words(names).map((name) => [name, Number(minor)] as const)),
);
