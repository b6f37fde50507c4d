# Fill one GPU node before starting on the next, so that whole nodes stay free for large jobs.
apiVersion: berth/v1
kind: Policy
profiles:
  - name: default
    scores:
      # A second use of the rule: it counts only for pods that ask for a GPU, and the rest still spread.
      pack-gpus:
        rule: NodeResourcesFit
        strategy: MostAllocated
        resources: [{ name: nvidia.com/gpu }]
        weight: 20
      # The same for pods that ask for devices through ResourceClaims.
      DeviceAllocation: { strategy: MostAllocated, weight: 20 }
