# Place by what nodes really use, as node-exporter reports it, and keep off the hottest.
apiVersion: berth/v1
kind: Policy
nodeLoad:
  prometheus: { url: 'http://prometheus-operated.monitoring:9090' }
profiles:
  - name: default
    filters:
      NodeLoad: { maxCpu: 85, maxMemory: 90, maxWait: 2m }
    scores:
      NodeLoad: { weight: 5 }
