kubectl get events --field-selector reason=FailedScheduling
kubectl patch pod trainer --type=json -p '[{"op": "add", "path": "/spec/tolerations/-", "value": {"key": "accelerator", "operator": "Exists"}}]'
kubectl delete pod archive thumbnails
sed 's/sdd/ssd/' archive.yaml | kubectl apply -f -
sed 's/"500"/500m/' thumbnails.yaml | kubectl apply -f -
kubectl get pods -o wide
