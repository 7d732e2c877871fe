apiVersion: apps/v1
kind: Deployment
metadata:
  name: render
spec:
  replicas: 1
  selector:
    matchLabels: {app: render}
  template:
    metadata:
      labels: {app: render}
    spec:
      priorityClassName: background
      containers:
      - name: main
        image: render:1.0
        resources:
          requests: {cpu: 900m}
---
apiVersion: v1
kind: Pod
metadata:
  name: experiment
spec:
  priorityClassName: background
  containers:
  - name: main
    image: experiment:1.0
    resources:
      requests: {cpu: 900m}
