# The chart replaces RELEASE with the labels that select one release's series.
- alert: BerthDown
  expr: absent(berth_ready{RELEASE} == 1)
  for: 5m
  labels:
    severity: critical
  annotations:
    summary: No replica of berth is ready.
    description: Pods that depend on berth stay pending, or are placed without its policy if it is ignorable.
- alert: BerthSchedulerDown
  # Only the leader knows which pods are being bound. Calls mean that the queue is long, and moves.
  expr: |-
    min by (namespace, job) (berth_untried_wait_seconds{RELEASE} and berth_ready{RELEASE} == 1) > 120
      unless sum by (namespace, job) (rate(berth_requests_total{RELEASE, verb!="explain"}[2m])) > 0
  for: 3m
  labels:
    severity: critical
  annotations:
    summary: The kube-scheduler that calls berth places no pods.
    description: A pod has waited {{ $value | humanizeDuration }} with no attempt to schedule it.
- alert: BerthCallsFailing
  expr: |-
    sum by (namespace, job, verb) (rate(berth_requests_total{RELEASE, verb!="explain", result=~"error|invalid|unready"}[5m]))
      / sum by (namespace, job, verb) (rate(berth_requests_total{RELEASE, verb!="explain"}[5m])) > 0.05
  for: 10m
  labels:
    severity: critical
  annotations:
    summary: berth fails calls from kube-scheduler.
    description: '{{ $value | humanizePercentage }} of {{ $labels.verb }} calls fail.'
- alert: BerthBindsFailing
  expr: |-
    sum by (namespace, job) (rate(berth_binds_total{RELEASE, result=~"failed|in_doubt"}[5m]))
      / sum by (namespace, job) (rate(berth_binds_total{RELEASE}[5m])) > 0.25
  for: 10m
  labels:
    severity: critical
  annotations:
    summary: The API server does not take berth's Bindings.
    description: '{{ $value | humanizePercentage }} of binds fail or get no answer.'
- alert: BerthPolicyBroken
  expr: min by (namespace, job) (berth_policy_last_reload_successful{RELEASE}) == 0
  for: 5m
  labels:
    severity: critical
  annotations:
    summary: berth's policy file is broken.
    description: The last good policy is in force, but a replica that restarts will not come up.
- alert: BerthWebhookUntrusted
  expr: min by (namespace, job) (berth_webhook_ready{RELEASE}) == 0
  for: 10m
  labels:
    severity: warning
  annotations:
    summary: berth cannot publish the certificate of its admission webhook.
    description: New pods of the labelled namespaces may go to the default scheduler.
- alert: BerthWebhookBypassed
  # Every replica sees the same pods.
  expr: max by (namespace, job) (increase(berth_admissions_total{RELEASE, result="missed"}[15m])) > 0
  for: 1m
  labels:
    severity: warning
  annotations:
    summary: New pods of a labelled namespace went to the default scheduler.
    description: The API server did not reach berth's webhook, so the policy does not apply to those pods.
- alert: BerthPodHeldBack
  expr: max by (namespace, job) (berth_longest_wait_seconds{RELEASE}) > 900
  for: 5m
  labels:
    severity: warning
  annotations:
    summary: berth has held a pod back for a long time.
    description: A pod has waited {{ $value | humanizeDuration }}, in the queue or behind berth's gate, and no autoscaler will add a node for it.
- alert: BerthRuleBroken
  # Each replica counts the same pods.
  expr: max by (namespace, job, rule) (berth_violations{RELEASE}) > 0
  for: 25m
  labels:
    severity: info
  annotations:
    summary: Running pods break a placement rule.
    description: '{{ $value }} pods must move to keep the rule {{ $labels.rule }}.'
- alert: BerthGroupPlacedInPart
  # Each replica counts the same groups.
  expr: max by (namespace, job) (berth_partial_groups{RELEASE}) > 0
  for: 10m
  labels:
    severity: warning
  annotations:
    summary: A job holds nodes and cannot start the rest of its pods.
    description: '{{ $value }} groups have nodes for only some of their pods.'
- alert: BerthLoadSamplesStale
  expr: max by (namespace, job, source) (berth_load_sample_age_seconds{RELEASE}) > 300
  for: 5m
  labels:
    severity: warning
  annotations:
    summary: berth has no fresh node load.
    description: The newest sample from {{ $labels.source }} is {{ $value | humanizeDuration }} old.
- alert: BerthHeapNearLimit
  # The low point is what garbage collection cannot free.
  expr: min_over_time(berth_heap_used_bytes{RELEASE}[10m]) / berth_heap_limit_bytes{RELEASE} > 0.7
  for: 10m
  labels:
    severity: warning
  annotations:
    summary: berth is running out of memory.
    description: '{{ $labels.pod }} keeps {{ $value | humanizePercentage }} of its heap in use.'
