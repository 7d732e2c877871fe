# Another team's change. Its own pods all run, since they evict the shop's.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 1000
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reports, namespace: batch}
spec:
  replicas: 2
  selector:
    matchLabels: {app: reports}
  template:
    metadata:
      labels: {app: reports}
    spec:
      priorityClassName: urgent
      containers:
      - name: reports
        image: registry.example/reports:1
        resources:
          requests: {cpu: 3, memory: 1Gi}
