kubectl apply -f postgres.yaml
