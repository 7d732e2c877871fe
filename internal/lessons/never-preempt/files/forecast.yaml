apiVersion: v1
kind: Pod
metadata:
  name: forecast
spec:
  priorityClassName: next-in-line
  containers:
  - name: main
    image: forecast:1.0
    resources:
      requests: {cpu: 1500m}
