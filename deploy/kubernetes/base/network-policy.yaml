# A server never calls out, so whatever might escape a machine need not either.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: rootgym
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: rootgym }
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: http
