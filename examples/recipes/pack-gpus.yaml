# Place every pod where it leaves the least GPU unusable, and keep whole nodes free for large jobs. See docs/training.md.
apiVersion: berth/v1
kind: Policy
profiles:
  - name: default
    scores:
      # Pods without a GPU count too, as they take the cpu and memory that a GPU needs beside it.
      Fragmentation: { weight: 20 }
      # These two spread pods out, which is what fragments a cluster.
      NodeResourcesFit: false
      NodeResourcesBalancedAllocation: false
