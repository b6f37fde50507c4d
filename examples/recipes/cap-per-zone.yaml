# At most three replicas of each app in a zone.
apiVersion: berth/v1
kind: Policy
profiles:
  - name: default
    filters:
      MaxPodsPerDomain: { topologyKey: topology.kubernetes.io/zone, max: 3, groupBy: [app], maxWait: 10m }
