kubectl delete deployment shop
kubectl apply -f - <<'EOF'
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 3
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels: {app: shop}
      containers:
      - name: main
        image: shop:1.0
        resources:
          requests: {cpu: 800m, memory: 800Mi}
EOF
sleep 30
kubectl get pods -o wide
