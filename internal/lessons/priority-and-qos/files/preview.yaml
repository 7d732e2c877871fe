apiVersion: v1
kind: Pod
metadata:
  name: preview
spec:
  containers:
  - name: main
    image: preview:1.0
    resources:
      requests: {memory: 100Mi}
