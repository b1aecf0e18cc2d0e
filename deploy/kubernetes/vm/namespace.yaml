apiVersion: v1
kind: Namespace
metadata:
  name: rootgym-vm
  labels:
    pod-security.kubernetes.io/enforce: restricted
