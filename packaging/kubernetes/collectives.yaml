# Measures NCCL across nodes, with one pod on each. Pod 0 prints the report. It needs a secret:
#   kubectl create secret generic busmeter-collectives --from-literal=token="$(openssl rand -hex 16)"
apiVersion: v1
kind: Service
metadata:
  name: busmeter-collectives
spec:
  # It only gives each pod a name.
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: busmeter-collectives}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: busmeter-collectives
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: busmeter-collectives}
  policyTypes: [Ingress]
  # On every port, since NCCL chooses its own.
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: busmeter-collectives}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: busmeter-collectives
spec:
  completionMode: Indexed
  # These two and WORLD_SIZE are the number of nodes.
  completions: 2
  parallelism: 2
  # With backoffLimit, the first pod to fail would have pod 0 deleted, and its report with it.
  backoffLimitPerIndex: 0
  template:
    metadata:
      labels: {app.kubernetes.io/name: busmeter-collectives}
    spec:
      subdomain: busmeter-collectives
      restartPolicy: Never
      automountServiceAccountToken: false
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: busmeter-collectives}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: copy
          image: registry.example/busmeter
          command: [cp, /usr/bin/busmeter, /busmeter/]
          volumeMounts:
            - {name: busmeter, mountPath: /busmeter}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: collectives
          # Your training image, so that its NCCL and network plugins are the ones measured.
          image: registry.example/pytorch
          # The pods wait this long for each other, and some must first pull that image.
          command: [/busmeter/busmeter, collectives, --timeout=15min]
          env:
            - name: RANK
              valueFrom:
                fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}
            - {name: WORLD_SIZE, value: "2"}
            - name: BUSMETER_HOST_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - {name: MASTER_ADDR, value: busmeter-collectives-0.busmeter-collectives}
            - {name: MASTER_PORT, value: "29500"}
            - name: BUSMETER_TOKEN
              valueFrom:
                secretKeyRef: {name: busmeter-collectives, key: token}
          # Add what gives your training pods RDMA, or NCCL falls back on sockets.
          resources:
            requests: {cpu: "8", memory: 32Gi}
            limits:
              nvidia.com/gpu: "8"
          volumeMounts:
            - {name: busmeter, mountPath: /busmeter, readOnly: true}
            - {name: shm, mountPath: /dev/shm}
            - {name: tmp, mountPath: /tmp}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - {name: busmeter, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        # NCCL needs more than a container's 64 MiB.
        - name: shm
          emptyDir: {medium: Memory, sizeLimit: 16Gi}
