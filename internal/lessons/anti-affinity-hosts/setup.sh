kubectl cordon birch cedar
kubectl apply -f shop.yaml
kubectl uncordon birch cedar
