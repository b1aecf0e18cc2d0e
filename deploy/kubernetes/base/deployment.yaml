apiVersion: apps/v1
kind: Deployment
metadata:
  name: rootgym
spec:
  replicas: 3
  selector:
    matchLabels: { app.kubernetes.io/name: rootgym }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: { app.kubernetes.io/name: rootgym }
    spec:
      # The drain, and time to stop after it.
      terminationGracePeriodSeconds: 1830
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector: { kubernetes.io/os: linux }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: rootgym }
      containers:
        - name: rootgym
          image: rootgym
          # 30 commands of 20 s and the grading take 635 s. The rest of the drain is for the model's replies.
          args: [serve, --host=0.0.0.0, --drain=1800, --log-format=json]
          env:
            - name: ROOTGYM_TOKEN
              valueFrom:
                secretKeyRef: { name: rootgym, key: token }
          ports:
            - { name: http, containerPort: 8000 }
          startupProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /ready, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          # A restart loses every episode, so a busy server gets two minutes.
          livenessProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: tmp
          emptyDir: { sizeLimit: 1Gi }
