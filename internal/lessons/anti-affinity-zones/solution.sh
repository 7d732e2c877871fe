kubectl delete deployment ledger
sed 's|kubernetes.io/hostname|topology.kubernetes.io/zone|' ledger.yaml | kubectl apply -f -
sleep 30
kubectl get pods -o wide
