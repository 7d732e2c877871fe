kubectl apply -f blog.yaml -f checkout.yaml
