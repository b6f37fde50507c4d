# Never preempt the database, a pod that has only just started, or past a disruption budget.
apiVersion: berth/v1
kind: Policy
preemption:
  protect: { matchLabels: { app: postgres } }
  minRuntime: 5m
  respectDisruptionBudgets: true
