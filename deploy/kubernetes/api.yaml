apiVersion: apps/v1
kind: Deployment
metadata:
  name: reward-audit-api
spec:
  replicas: 2
  selector:
    matchLabels: {app: reward-audit-api}
  template:
    metadata:
      labels: {app: reward-audit-api}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
      containers:
        - name: reward-audit
          image: reward-audit:cpu
          args: [serve, --host, 0.0.0.0, --no-worker, --no-migrate]
          envFrom:
            - secretRef: {name: reward-audit}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: http}
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: reward-audit
spec:
  selector: {app: reward-audit-api}
  ports:
    - {name: http, port: 80, targetPort: http}
