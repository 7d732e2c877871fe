kubectl apply -f records.yaml
