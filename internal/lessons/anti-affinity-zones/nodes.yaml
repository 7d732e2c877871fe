apiVersion: v1
kind: Node
metadata:
  name: north-1
  labels:
    kubernetes.io/hostname: north-1
    topology.kubernetes.io/zone: north
status:
  allocatable: {cpu: "16", memory: 32Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: north-2
  labels:
    kubernetes.io/hostname: north-2
    topology.kubernetes.io/zone: north
status:
  allocatable: {cpu: "16", memory: 32Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: south-1
  labels:
    kubernetes.io/hostname: south-1
    topology.kubernetes.io/zone: south
status:
  allocatable: {cpu: "1", memory: 1Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
