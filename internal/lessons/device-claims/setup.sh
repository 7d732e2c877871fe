kubectl apply -f render.yaml
kubectl apply -f train.yaml
