# It balances connections and knows no sessions: a WebSocket stays on its pod, and HTTP requests do not.
apiVersion: v1
kind: Service
metadata:
  name: rootgym
spec:
  selector: { app.kubernetes.io/name: rootgym }
  ports:
    - { name: http, port: 8000, targetPort: http }
