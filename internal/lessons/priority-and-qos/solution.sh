kubectl describe pod orders | grep Message:
kubectl delete pod orders
kubectl apply -f - <<'EOF'
apiVersion: v1
kind: Pod
metadata:
  name: orders
spec:
  priorityClassName: essential
  containers:
  - name: main
    image: orders:1.0
    resources:
      requests: {memory: 900Mi}
EOF
kubectl apply -f preview.yaml
sleep 300
podfit memory orders 850Mi
podfit memory preview 300Mi
kubectl get pods
