kubectl apply -f work.yaml
sleep 60
