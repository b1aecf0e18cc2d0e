apiVersion: v1
kind: Namespace
metadata:
  name: rootgym-native
  labels:
    pod-security.kubernetes.io/enforce: privileged
