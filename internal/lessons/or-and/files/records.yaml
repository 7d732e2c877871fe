apiVersion: apps/v1
kind: Deployment
metadata:
  name: records
spec:
  replicas: 4
  selector:
    matchLabels: {app: records}
  template:
    metadata:
      labels: {app: records}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - {key: region, operator: In, values: [europe]}
            - matchExpressions:
              - {key: storage, operator: In, values: [ssd]}
      containers:
      - name: main
        image: records:1.0
        resources:
          requests: {cpu: 500m}
