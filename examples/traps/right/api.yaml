# The expressions of one term are ANDed.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 2
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - {key: pool, operator: NotIn, values: [spot]}
              - {key: pool, operator: NotIn, values: [batch]}
      containers:
      - name: main
        image: api:1
        resources:
          requests: {cpu: 500m, memory: 1Gi}
