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
apiVersion: v1
kind: Pod
metadata:
  name: train
spec:
  resourceClaims:
  - {name: gpu, resourceClaimTemplateName: two-large}
  containers:
  - name: main
    image: train:1.0
    resources:
      requests: {cpu: "1", memory: 2Gi}
      claims: [{name: gpu}]
