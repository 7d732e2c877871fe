kubectl label node alder tier-
kubectl label node birch tier=edge
sleep 600
kubectl get pods -o wide
kubectl rollout restart deployment/gateway
kubectl rollout status deployment/gateway
kubectl get pods -o wide
