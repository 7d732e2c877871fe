apiVersion: v1
kind: Node
metadata:
  name: alder
  labels:
    kubernetes.io/hostname: alder
status:
  allocatable: {cpu: "8", memory: 4Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: birch
  labels:
    kubernetes.io/hostname: birch
status:
  allocatable: {cpu: "8", memory: 4Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: cedar
  labels:
    kubernetes.io/hostname: cedar
status:
  allocatable: {cpu: "2", memory: 4Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
