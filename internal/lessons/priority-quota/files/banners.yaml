apiVersion: apps/v1
kind: Deployment
metadata:
  name: banners
  namespace: marketing
spec:
  replicas: 5
  selector:
    matchLabels: {app: banners}
  template:
    metadata:
      labels: {app: banners}
    spec:
      priorityClassName: urgent
      containers:
      - name: main
        image: banners:1.0
        resources:
          requests: {cpu: 100m}
