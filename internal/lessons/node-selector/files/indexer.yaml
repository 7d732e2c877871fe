apiVersion: v1
kind: Pod
metadata:
  name: indexer
spec:
  nodeSelector:
    storage: nvme
  containers:
  - name: main
    image: indexer:1.0
