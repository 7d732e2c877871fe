# The selector sends the pod to its node, and the toleration lets it in.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  replicas: 1
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      nodeSelector: {pool: db}
      tolerations:
      - {key: dedicated, value: db, effect: NoSchedule}
      containers:
      - name: main
        image: db:1
        resources:
          requests: {cpu: 500m, memory: 1Gi}
