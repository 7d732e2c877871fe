kubectl create namespace marketing
kubectl create priorityclass urgent --value=100000
