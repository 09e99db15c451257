# A node-problem-detector of its own for the GPU nodes, which keeps their condition GPUUnhealthy.
apiVersion: v1
kind: Namespace
metadata:
  name: busmeter
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: busmeter-detector, namespace: busmeter}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: busmeter-detector
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: busmeter-detector
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: busmeter-detector}
subjects:
  - {kind: ServiceAccount, name: busmeter-detector, namespace: busmeter}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: busmeter-detector, namespace: busmeter}
data:
  # `args` go to `busmeter check --passive`. Make --expect-gpus the number that each node has.
  busmeter.json: |
    {
      "plugin": "custom",
      "source": "busmeter",
      "pluginConfig": {
        "invoke_interval": "60s",
        "timeout": "50s",
        "max_output_length": 256,
        "concurrency": 1,
        "enable_message_change_based_condition_update": true
      },
      "conditions": [
        {"type": "GPUUnhealthy", "reason": "BusmeterPassed", "message": "busmeter has found no fault"}
      ],
      "rules": [
        {
          "type": "permanent",
          "condition": "GPUUnhealthy",
          "reason": "BusmeterFailed",
          "path": "/busmeter/busmeter-node-problem",
          "args": ["--expect-gpus=1"]
        }
      ]
    }
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: busmeter-detector, namespace: busmeter}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: busmeter-detector}
  template:
    metadata:
      labels: {app.kubernetes.io/name: busmeter-detector}
    spec:
      serviceAccountName: busmeter-detector
      # NVIDIA's runtime shows it every GPU by the variables below, so that it takes none from the jobs.
      runtimeClassName: nvidia
      nodeSelector: {nvidia.com/gpu.present: "true"}
      # It must stay on a node that has been tainted for a fault.
      tolerations:
        - {operator: Exists}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: copy
          image: registry.example/busmeter
          command: [cp, /usr/bin/busmeter, /usr/share/busmeter/kubernetes/busmeter-node-problem, /busmeter/]
          volumeMounts:
            - {name: busmeter, mountPath: /busmeter}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: detector
          image: registry.example/node-problem-detector
          command:
            - /node-problem-detector
            - --config.custom-plugin-monitor=/config/busmeter.json
            # It opens no port.
            - --port=0
            - --prometheus-port=0
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
          resources:
            requests: {cpu: 20m, memory: 128Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: busmeter, mountPath: /busmeter, readOnly: true}
            - {name: config, mountPath: /config, readOnly: true}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - {name: busmeter, emptyDir: {}}
        - {name: config, configMap: {name: busmeter-detector}}
