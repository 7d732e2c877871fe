apiVersion: v1
kind: Pod
metadata:
  name: archive
spec:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions:
          - {key: storage, operator: In, values: [sdd]}
  containers:
  - name: main
    image: archive:1.0
