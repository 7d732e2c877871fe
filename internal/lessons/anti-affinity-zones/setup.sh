kubectl cordon south-1
kubectl apply -f ledger.yaml
kubectl uncordon south-1
