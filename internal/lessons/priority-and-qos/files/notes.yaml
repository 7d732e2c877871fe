apiVersion: v1
kind: Pod
metadata:
  name: notes
spec:
  containers:
  - name: main
    image: notes:1.0
    resources:
      requests: {cpu: 100m, memory: 1Gi}
      limits: {cpu: 100m, memory: 1Gi}
