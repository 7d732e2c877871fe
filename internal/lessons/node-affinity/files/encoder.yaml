apiVersion: v1
kind: Pod
metadata:
  name: encoder
spec:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions:
          - {key: generation, operator: Gt, values: ["4"]}
          - {key: power, operator: In, values: [solar]}
  containers:
  - name: main
    image: encoder:1.0
    resources:
      requests: {cpu: 1500m}
