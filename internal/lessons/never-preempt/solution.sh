kubectl create priorityclass next-in-line --value=5000 --preemption-policy=Never
kubectl apply -f forecast.yaml
kubectl describe pod forecast | grep FailedScheduling
kubectl delete pod import
kubectl get pods
