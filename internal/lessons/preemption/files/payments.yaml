apiVersion: v1
kind: Pod
metadata:
  name: payments
spec:
  containers:
  - name: main
    image: payments:1.0
    resources:
      requests: {cpu: 1500m}
