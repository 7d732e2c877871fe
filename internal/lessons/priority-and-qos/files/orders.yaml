apiVersion: v1
kind: Pod
metadata:
  name: orders
spec:
  priorityClassName: essential
  containers:
  - name: main
    image: orders:1.0
