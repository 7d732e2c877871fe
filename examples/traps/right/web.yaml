# The nodes of a lost zone are tainted, and so no longer count.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector:
          matchLabels: {app: web}
        nodeTaintsPolicy: Honor
      containers:
      - name: main
        image: web:1
        resources:
          requests: {cpu: 500m, memory: 1Gi}
