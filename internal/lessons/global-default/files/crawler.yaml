apiVersion: v1
kind: Pod
metadata:
  name: crawler
spec:
  priorityClassName: scavenger
  containers:
  - name: main
    image: crawler:1.0
    resources:
      requests: {cpu: 1500m}
