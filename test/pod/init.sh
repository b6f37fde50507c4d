#!/bin/busybox sh
# The guest's first process. The kernel's command line sets API_PORT and PROXY_PORT. If it ends, qemu exits.
set -eu
export PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/applets

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mountpoint -q /dev || mount -t devtmpfs devtmpfs /dev
mkdir -p /dev/pts
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /run
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount --make-rshared /
modprobe -a virtio_pci virtio_net overlay bridge veth iptable_nat xt_nat xt_MASQUERADE xt_tcpudp

# With no default route, the guest reaches only the host's loopback, as 10.0.2.2.
hostname localhost
ip link set lo up
ip address add 10.0.2.15/24 dev eth0
ip link set eth0 up
echo 1 >/proc/sys/net/ipv4/ip_forward

# In place of kube-proxy. The second port leads to the API server through the tests' proxy.
iptables -t nat -A PREROUTING -d 10.96.0.1 -p tcp --dport 443 -j DNAT --to-destination "10.0.2.2:$API_PORT"
iptables -t nat -A PREROUTING -d 10.96.0.1 -p tcp --dport "$PROXY_PORT" -j DNAT --to-destination 10.0.2.2
iptables -t nat -A POSTROUTING -s 10.244.0.0/24 -o eth0 -j MASQUERADE

containerd --log-level=warn &
until [ -S /run/containerd/containerd.sock ]; do sleep 1; done
for archive in /images/*.tar; do ctr --namespace=k8s.io images import "$archive"; done

# From level 2 the kubelet logs each container that it kills.
kubelet --config=/etc/kubernetes/kubelet.json --kubeconfig=/etc/kubernetes/kubeconfig --node-ip=10.0.2.15 --v=2
