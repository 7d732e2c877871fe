kubectl delete pod encoder-2
kubectl apply -f - <<'EOF'
apiVersion: v1
kind: Pod
metadata:
  name: encoder-2
spec:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions:
          - {key: generation, operator: Gt, values: ["4"]}
      preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        preference:
          matchExpressions:
          - {key: power, operator: In, values: [solar]}
  containers:
  - name: main
    image: encoder:1.0
    resources:
      requests: {cpu: 1500m}
EOF
kubectl get pods -o wide
