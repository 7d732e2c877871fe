# A driver publishes each node's GPUs in a ResourceSlice, and pods claim them through templates.
# render takes any GPU, and so some of the large ones that train needs.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: any-gpu
spec:
  spec:
    devices:
      requests:
      - name: gpus
        exactly:
          deviceClassName: gpu
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: render
spec:
  replicas: 3
  selector:
    matchLabels: {app: render}
  template:
    metadata:
      labels: {app: render}
    spec:
      resourceClaims:
      - {name: gpu, resourceClaimTemplateName: any-gpu}
      containers:
      - name: main
        image: render:1.0
        resources:
          requests: {cpu: "1", memory: 2Gi}
          claims: [{name: gpu}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: two-large
spec:
  spec:
    devices:
      requests:
      - name: gpus
        exactly:
          deviceClassName: gpu
          count: 2
          selectors:
          - cel:
              expression: device.capacity["gpu.example.com"].memory.compareTo(quantity("40Gi")) >= 0
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  template:
    spec:
      restartPolicy: Never
      resourceClaims:
      - {name: gpu, resourceClaimTemplateName: two-large}
      containers:
      - name: main
        image: train:1.0
        resources:
          requests: {cpu: "1", memory: 2Gi}
          claims: [{name: gpu}]
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu
spec:
  selectors:
  - cel: {expression: device.driver == "gpu.example.com"}
---
apiVersion: v1
kind: Node
metadata:
  name: cpu-1
  labels:
    kubernetes.io/hostname: cpu-1
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Node
metadata:
  name: large-1
  labels:
    kubernetes.io/hostname: large-1
status:
  allocatable: {cpu: "32", memory: 128Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: large-1-gpus
spec:
  driver: gpu.example.com
  nodeName: large-1
  pool: {name: large-1, generation: 1, resourceSliceCount: 1}
  devices:
  - name: gpu-0
    attributes: {model: {string: large}}
    capacity: {memory: {value: 80Gi}}
  - name: gpu-1
    attributes: {model: {string: large}}
    capacity: {memory: {value: 80Gi}}
  - name: gpu-2
    attributes: {model: {string: large}}
    capacity: {memory: {value: 80Gi}}
---
apiVersion: v1
kind: Node
metadata:
  name: small-1
  labels:
    kubernetes.io/hostname: small-1
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: small-1-gpus
spec:
  driver: gpu.example.com
  nodeName: small-1
  pool: {name: small-1, generation: 1, resourceSliceCount: 1}
  devices:
  - name: gpu-0
    attributes: {model: {string: small}}
    capacity: {memory: {value: 16Gi}}
  - name: gpu-1
    attributes: {model: {string: small}}
    capacity: {memory: {value: 16Gi}}
  - name: gpu-2
    attributes: {model: {string: small}}
    capacity: {memory: {value: 16Gi}}
  - name: gpu-3
    attributes: {model: {string: small}}
    capacity: {memory: {value: 16Gi}}
