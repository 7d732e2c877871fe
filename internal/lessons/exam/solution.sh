kubectl label node worker-3 compliance=pci
kubectl taint node worker-3 restricted=cards:NoSchedule
kubectl create priorityclass revenue --value=750000
kubectl create priorityclass overnight --value=50 --preemption-policy=Never
kubectl apply -f - <<'EOF'
apiVersion: v1
kind: Pod
metadata:
  name: tokenizer
spec:
  priorityClassName: revenue
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions:
          - {key: compliance, operator: In, values: [pci]}
  tolerations:
  - {key: restricted, value: cards, effect: NoSchedule}
  containers:
  - name: main
    image: tokenizer:1.0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalog
spec:
  replicas: 2
  selector:
    matchLabels: {app: catalog}
  template:
    metadata:
      labels: {app: catalog}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels: {app: catalog}
      containers:
      - name: main
        image: catalog:1.0
EOF
kubectl get pod tokenizer -o jsonpath='{.spec.nodeName}' > answer.txt
