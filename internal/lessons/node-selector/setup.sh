kubectl apply -f indexer.yaml
