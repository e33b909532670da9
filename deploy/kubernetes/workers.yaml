# Workers have no port and no probe: the jobs of one that stops its heartbeat go to another.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reward-audit-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app: reward-audit-worker}
  template:
    metadata:
      labels: {app: reward-audit-worker}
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
          args: [worker]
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
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "4", memory: 16Gi}
          env:
            - {name: REWARD_AUDIT_WORKER_DEVICE, value: cpu}
            - {name: OMP_NUM_THREADS, value: "2"}  # torch would count the node's cores.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reward-audit-gpu-worker
spec:
  replicas: 1
  selector:
    matchLabels: {app: reward-audit-gpu-worker}
  template:
    metadata:
      labels: {app: reward-audit-gpu-worker}
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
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
          image: reward-audit:cuda
          args: [worker]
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
            requests: {cpu: "4", memory: 8Gi}
            limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: 1}
          env:
            - {name: REWARD_AUDIT_WORKER_DEVICE, value: cuda}
            - {name: OMP_NUM_THREADS, value: "4"}  # torch would count the node's cores.
