# Training jobs start whole, large ones are not passed for ever, and small ones leave nodes whole.
apiVersion: berth/v1
kind: Policy
filters:
  Gang: true
  Backfill: { after: 10m }
scores:
  NodeResourcesFit: { weight: 20, strategy: MostAllocated, resources: [{ name: nvidia.com/gpu, weight: 1 }] }
  NodeResourcesBalancedAllocation: false
