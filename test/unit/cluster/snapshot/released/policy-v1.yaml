# yaml-language-server: $schema=../policy.schema.json
apiVersion: berth/v1
kind: Policy
profiles:
  - name: batch
    match: { namespaces: [batch] }
    filters:
      on-spot:
        rule: Expression
        expression: node.labels['capacity'] == 'spot'
        reason: batch work runs on spot nodes
        maxWait: 10m
    scores:
      NodeResourcesFit: { strategy: MostAllocated, weight: 10 }
  - name: services
    filters:
      MaxPodsPerDomain: { topologyKey: topology.kubernetes.io/zone, max: 2, maxWait: 5m }
