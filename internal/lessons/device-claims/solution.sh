kubectl apply -f - <<'EOF'
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: small-gpu
spec:
  spec:
    devices:
      requests:
      - name: gpus
        exactly:
          deviceClassName: gpu
          selectors:
          - cel:
              expression: device.attributes["gpu.example.com"].model == "small"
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
      - {name: gpu, resourceClaimTemplateName: small-gpu}
      containers:
      - name: main
        image: render:1.0
        resources:
          requests: {cpu: "1", memory: 2Gi}
          claims: [{name: gpu}]
EOF
kubectl rollout status deployment/render
kubectl wait --for=condition=Ready pod/train --timeout=2m
kubectl get resourceclaims
