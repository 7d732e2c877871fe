kubectl taint node alder repair=later:PreferNoSchedule
kubectl taint node birch repair=soon:NoSchedule
kubectl taint node cedar repair=now:NoExecute
kubectl get pods -o wide
sleep 150
kubectl get pods -o wide
