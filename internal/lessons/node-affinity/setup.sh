kubectl apply -f encoder.yaml
sed 's/name: encoder/name: encoder-2/' encoder.yaml > encoder-2.yaml
kubectl apply -f encoder-2.yaml
