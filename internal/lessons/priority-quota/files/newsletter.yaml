apiVersion: apps/v1
kind: Deployment
metadata:
  name: newsletter
  namespace: marketing
spec:
  replicas: 3
  selector:
    matchLabels: {app: newsletter}
  template:
    metadata:
      labels: {app: newsletter}
    spec:
      containers:
      - name: main
        image: newsletter:1.0
        resources:
          requests: {cpu: 100m}
