kubectl create priorityclass standard --value=1000 --global-default
kubectl rollout restart deployment/website
kubectl rollout status deployment/website
sleep 30
kubectl apply -f crawler.yaml
kubectl get pods -o custom-columns=NAME:.metadata.name,PRIORITY:.spec.priority,PHASE:.status.phase
