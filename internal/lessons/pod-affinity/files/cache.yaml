apiVersion: v1
kind: Pod
metadata:
  name: cache
  labels: {app: cache}
spec:
  nodeSelector:
    kubernetes.io/hostname: cedar
  containers:
  - name: main
    image: cache:1.0
    resources:
      requests: {cpu: 500m}
