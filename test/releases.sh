#!/usr/bin/env bash
# Compares berth with the kube-scheduler of each release that conda-forge has, and with later features switched on in 1.34.
# It also tries the chart's admission on each.
set -uo pipefail
cd "$(dirname "$0")/.."
export SEEDS=${SEEDS:-1,2,3,4,5,6}

status=0
compare() {
  echo "Kubernetes $1 $2"
  KUBE_VERSION=$1 FEATURE_GATES=$2 npx vitest run --project=e2e differential chart-admission || status=1
}
for release in ${RELEASES:-1.30.3 1.31.4 1.32.3 1.33.4 1.34.3}; do compare "$release" ''; done
[ -n "${RELEASES:-}" ] || compare 1.34.3 DRAExtendedResource=true,StorageCapacityScoring=true
exit $status
