apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: any-gpu
spec:
  spec:
    devices:
      requests:
      - name: gpus
        exactly:
          deviceClassName: gpu
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: render
spec:
  replicas: 2
  selector:
    matchLabels: {app: render}
  template:
    metadata:
      labels: {app: render}
    spec:
      resourceClaims:
      - {name: gpu, resourceClaimTemplateName: any-gpu}
      containers:
      - name: main
        image: render:1.0
        resources:
          requests: {cpu: "1", memory: 2Gi}
          claims: [{name: gpu}]
