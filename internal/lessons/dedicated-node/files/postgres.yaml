apiVersion: v1
kind: Pod
metadata:
  name: postgres
spec:
  tolerations:
  - {key: dedicated, operator: Equal, value: database, effect: NoSchedule}
  containers:
  - name: main
    image: postgres:1.0
    resources:
      requests: {cpu: "1", memory: 2Gi}
