kubectl apply -f cache.yaml -f search.yaml
