kubectl apply -f - <<'EOF'
apiVersion: v1
kind: ResourceQuota
metadata:
  name: urgent-pods
  namespace: marketing
spec:
  hard: {pods: "2"}
  scopeSelector:
    matchExpressions:
    - {scopeName: PriorityClass, operator: In, values: [urgent]}
EOF
kubectl apply -f banners.yaml -f newsletter.yaml
kubectl get deployments -n marketing
kubectl get events -n marketing --field-selector reason=FailedCreate
