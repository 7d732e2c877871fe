kubectl create priorityclass essential --value=100000
kubectl apply -f orders.yaml -f notes.yaml
podfit memory notes 1000Mi
podfit memory orders 1100Mi
