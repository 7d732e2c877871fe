apiVersion: v1
kind: Node
metadata:
  name: alder
  labels:
    kubernetes.io/hostname: alder
status:
  allocatable: {cpu: "8", memory: 16Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: birch
  labels:
    kubernetes.io/hostname: birch
status:
  allocatable: {cpu: "8", memory: 16Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: vault
  labels:
    kubernetes.io/hostname: vault
    pool: database
spec:
  taints:
  - {key: dedicated, value: database, effect: NoSchedule}
status:
  allocatable: {cpu: "2", memory: 4Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
