# Lets the detector read the kernel's Xid lines and the NICs' counters too:
#   kubectl -n busmeter patch daemonset busmeter-detector --patch-file host-access.patch.yaml
spec:
  template:
    spec:
      hostNetwork: true
      containers:
        - name: detector
          securityContext:
            # A pod has no narrower way to be allowed a host's device, here /dev/kmsg.
            privileged: true
            allowPrivilegeEscalation: true
            capabilities: null
            runAsNonRoot: false
            runAsUser: 0
          volumeMounts:
            - {name: kmsg, mountPath: /dev/kmsg, readOnly: true}
      volumes:
        - name: kmsg
          hostPath: {path: /dev/kmsg, type: CharDevice}
