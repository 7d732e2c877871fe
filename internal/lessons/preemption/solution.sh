kubectl create priorityclass essential --value=100000
kubectl delete pod payments
kubectl apply -f - <<'EOF'
apiVersion: v1
kind: Pod
metadata:
  name: payments
spec:
  priorityClassName: essential
  containers:
  - name: main
    image: payments:1.0
    resources:
      requests: {cpu: 1500m}
EOF
kubectl get pods -o wide
sleep 30
kubectl get pods -o wide
kubectl get events --field-selector reason=Preempted
