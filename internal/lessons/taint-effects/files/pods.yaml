apiVersion: v1
kind: Pod
metadata:
  name: wiki
spec:
  nodeSelector:
    kubernetes.io/hostname: alder
  containers:
  - name: main
    image: wiki:1.0
---
apiVersion: v1
kind: Pod
metadata:
  name: mail
spec:
  nodeSelector:
    kubernetes.io/hostname: birch
  containers:
  - name: main
    image: mail:1.0
---
apiVersion: v1
kind: Pod
metadata:
  name: chat
spec:
  nodeSelector:
    kubernetes.io/hostname: cedar
  containers:
  - name: main
    image: chat:1.0
---
apiVersion: v1
kind: Pod
metadata:
  name: backup
spec:
  nodeSelector:
    kubernetes.io/hostname: cedar
  tolerations:
  - {key: repair, operator: Exists, effect: NoExecute, tolerationSeconds: 120}
  containers:
  - name: main
    image: backup:1.0
---
apiVersion: v1
kind: Pod
metadata:
  name: monitor
spec:
  nodeSelector:
    kubernetes.io/hostname: cedar
  tolerations:
  - {key: repair, operator: Exists}
  containers:
  - name: main
    image: monitor:1.0
