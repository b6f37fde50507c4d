# Run 70% of each workload on spot nodes and 30% on on-demand ones.
apiVersion: berth/v1
kind: Policy
profiles:
  - name: default
    # So that scale-down keeps the split too.
    deletionCost: true
    scores:
      CapacitySplit: { label: capacity, shares: { spot: 70, on-demand: 30 }, weight: 20 }
