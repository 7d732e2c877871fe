apiVersion: v1
kind: Node
metadata:
  name: alder
  labels:
    kubernetes.io/hostname: alder
    region: europe
    storage: hdd
status:
  allocatable: {cpu: "2", memory: 4Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: birch
  labels:
    kubernetes.io/hostname: birch
    region: america
    storage: ssd
status:
  allocatable: {cpu: "2", memory: 4Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: cedar
  labels:
    kubernetes.io/hostname: cedar
    region: europe
    storage: ssd
status:
  allocatable: {cpu: "2", memory: 4Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: dogwood
  labels:
    kubernetes.io/hostname: dogwood
    region: america
    storage: hdd
    certified: "true"
status:
  allocatable: {cpu: "2", memory: 4Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
