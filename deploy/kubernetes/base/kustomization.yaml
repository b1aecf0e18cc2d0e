# Not for use by itself: ../vm and ../native each add a namespace and a sandbox.
resources:
  - deployment.yaml
  - service.yaml
  - network-policy.yaml
  - disruption-budget.yaml
