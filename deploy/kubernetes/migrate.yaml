# Run it, and wait for it, before each rollout.
apiVersion: batch/v1
kind: Job
metadata:
  name: reward-audit-migrate
spec:
  backoffLimit: 3
  ttlSecondsAfterFinished: 300
  template:
    spec:
      restartPolicy: Never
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
          args: [admin, migrate]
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
