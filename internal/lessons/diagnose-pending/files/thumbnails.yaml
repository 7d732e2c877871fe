apiVersion: v1
kind: Pod
metadata:
  name: thumbnails
spec:
  containers:
  - name: main
    image: thumbnails:1.0
    resources:
      requests: {cpu: "500"}
