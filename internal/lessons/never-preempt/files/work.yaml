apiVersion: v1
kind: Pod
metadata:
  name: import
spec:
  containers:
  - name: main
    image: import:1.0
    resources:
      requests: {cpu: 1500m}
---
apiVersion: v1
kind: Pod
metadata:
  name: cleanup
spec:
  containers:
  - name: main
    image: cleanup:1.0
    resources:
      requests: {cpu: 1500m}
