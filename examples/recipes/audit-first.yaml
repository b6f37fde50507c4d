# Try a rule without enforcing it. Watch berth_audit_rejections_total, then remove the audit line.
apiVersion: berth/v1
kind: Policy
profiles:
  - name: default
    filters:
      LimitOvercommit:
        ratios: { memory: 1.5 }
        maxWait: 5m
        audit: true
