kubectl create priorityclass background --value=100
kubectl apply -f batch.yaml
kubectl apply -f payments.yaml
