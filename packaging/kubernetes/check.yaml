# Checks the node named NODE once its GPUs are free, and burns it if BURN is a time such as 10min.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: busmeter-check-
  labels: {app.kubernetes.io/name: busmeter-check}
spec:
  # A second try must not hide a fault that comes and goes.
  backoffLimit: 0
  ttlSecondsAfterFinished: 604800
  template:
    metadata:
      labels: {app.kubernetes.io/name: busmeter-check}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/hostname: NODE}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
        # A node is often cordoned until it has passed.
        - {key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: check
          image: registry.example/busmeter
          command: [sh, -c, 'exec busmeter check --expect-gpus "$GPUS" ${BURN:+--burn "$BURN"} "$@"', sh]
          # Further options, such as --expect-link=gen5x16.
          args: []
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits:
              nvidia.com/gpu: &gpus "8"
          env:
            - {name: GPUS, value: *gpus}
            - {name: BURN, value: ""}
            - name: BUSMETER_HOST_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
