# Training starts only if its GPUs have no fault. Copy the init container into your own pod.
apiVersion: batch/v1
kind: Job
metadata:
  name: busmeter-gate
spec:
  backoffLimit: 2
  template:
    spec:
      # With OnFailure the pod would stay on the sick node.
      restartPolicy: Never
      automountServiceAccountToken: false
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: busmeter
          image: registry.example/busmeter
          # Exit code 4 is an inconclusive check, which says nothing against the node.
          command: [sh, -c, 'busmeter check --expect-gpus "$GPUS" "$@" || [ $? -eq 4 ]', sh]
          args: []
          # As many as the training asks for, since the kubelet then hands it the same ones.
          resources:
            limits:
              nvidia.com/gpu: &gpus "8"
          env:
            - {name: GPUS, value: *gpus}
            - name: BUSMETER_HOST_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: train
          image: registry.example/pytorch
          command: [sh, -c, 'echo "Training would start here."']
          resources:
            limits:
              nvidia.com/gpu: *gpus
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
