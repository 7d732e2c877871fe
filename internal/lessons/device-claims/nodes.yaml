apiVersion: v1
kind: Node
metadata:
  name: alder
  labels:
    kubernetes.io/hostname: alder
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: birch
  labels:
    kubernetes.io/hostname: birch
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: cedar
  labels:
    kubernetes.io/hostname: cedar
status:
  allocatable: {cpu: "32", memory: 128Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu
spec:
  selectors:
  - cel: {expression: device.driver == "gpu.example.com"}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: birch-gpus
spec:
  driver: gpu.example.com
  nodeName: birch
  pool: {name: birch, generation: 1, resourceSliceCount: 1}
  devices:
  - name: gpu-0
    attributes: {model: {string: small}}
    capacity: {memory: {value: 16Gi}}
  - name: gpu-1
    attributes: {model: {string: small}}
    capacity: {memory: {value: 16Gi}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: cedar-gpus
spec:
  driver: gpu.example.com
  nodeName: cedar
  pool: {name: cedar, generation: 1, resourceSliceCount: 1}
  devices:
  - name: gpu-0
    attributes: {model: {string: large}}
    capacity: {memory: {value: 80Gi}}
  - name: gpu-1
    attributes: {model: {string: large}}
    capacity: {memory: {value: 80Gi}}
