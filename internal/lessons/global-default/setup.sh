kubectl create priorityclass scavenger --value=10
kubectl apply -f website.yaml
