kubectl describe pod indexer | grep FailedScheduling
kubectl label node cedar storage=nvme
kubectl get pod indexer -o wide
