apiVersion: berth/v1
kind: Policy
profiles:
  - name: all
    filters:
      KeepHeadroom: { cores: 3, maxWait: 5m }
