apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rootgym
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: rootgym }
