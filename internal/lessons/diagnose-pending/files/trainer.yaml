apiVersion: v1
kind: Pod
metadata:
  name: trainer
spec:
  nodeSelector:
    accelerator: gpu
  containers:
  - name: main
    image: trainer:1.0
