kubectl apply -f gateway.yaml
