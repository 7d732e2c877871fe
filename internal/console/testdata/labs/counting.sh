# What quotas count, and what a drain only tries.
exec 2>&1
for n in svc claims kinds ext both dry; do kubectl create namespace $n >/dev/null; done
used() { kubectl get quota $2 -n $1 -o jsonpath='{.status.used}{"\n"}'; }
make() { echo "$2" | kubectl create -n $1 -f -; }
service() { make svc "{apiVersion: v1, kind: Service, metadata: {name: $1}, spec: {ports: [{name: a, port: 80}, {name: b, port: 81$3}], $2}}"; }
claim() { make claims "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: $1}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: $2}}, $3}}"; }
pod() { make $1 "{apiVersion: v1, kind: Pod, metadata: {name: $2}, spec: {containers: [{name: c, image: x, resources: {$3}}], $4}}"; }
kubectl create quota q -n svc --hard=services=5,count/services=5,services.nodeports=5,services.loadbalancers=2
kubectl create quota q -n claims --hard=requests.storage=10Gi,persistentvolumeclaims=4,fast.storageclass.storage.k8s.io/requests.storage=3Gi,slow.storageclass.storage.k8s.io/persistentvolumeclaims=1
make claims '{apiVersion: v1, kind: ResourceQuota, metadata: {name: gold}, spec: {hard: {requests.storage: 1Gi}, scopeSelector: {matchExpressions: [{scopeName: VolumeAttributesClass, operator: In, values: [gold]}]}}}'
kubectl create quota q -n kinds --hard=resourcequotas=2,count/resourcequotas=3,count/deployments.apps=1,count/replicasets.apps=1,count/jobs.batch=0,count/poddisruptionbudgets.policy=0,count/events=0,replicationcontrollers=0
kubectl create quota q -n ext --hard=requests.example.com/a=1,example.com/b=1,limits.example.com/c=1,hugepages-2Mi=4Mi,requests.hugepages-2Mi=6Mi,ephemeral-storage=1Gi,limits.ephemeral-storage=2Gi
kubectl create quota a -n both --hard=pods=0
kubectl create quota b -n both --hard=requests.cpu=1
sleep 5

echo "== services"
service inside "type: ClusterIP"
service ports "type: NodePort"
service bare "type: LoadBalancer, allocateLoadBalancerNodePorts: false" ", nodePort: 30081"
service balanced "type: LoadBalancer"
service over "type: LoadBalancer"
kubectl patch svc inside -n svc -p '{"spec":{"type":"NodePort"}}'
used svc q
kubectl delete svc ports -n svc
sleep 3
kubectl patch svc inside -n svc -p '{"spec":{"type":"NodePort"}}'
used svc q

echo "== claims"
claim a 2Gi "storageClassName: fast"
claim b 2Gi "storageClassName: fast"
claim c 1Gi "storageClassName: slow"
claim d 1Gi "storageClassName: slow"
claim e 2Gi "volumeAttributesClassName: gold"
claim f 1Gi "volumeAttributesClassName: gold"
claim g 7Gi ""
used claims q; used claims gold

echo "== object counts"
kubectl create quota second -n kinds --hard=pods=9
kubectl create quota third -n kinds --hard=pods=9
kubectl create deploy a -n kinds --image=v1
kubectl create deploy b -n kinds --image=v1
kubectl create job j -n kinds --image=v1
kubectl create pdb p -n kinds --selector=a=b --min-available=1
sleep 3
kubectl set image deploy/a v1=v2 -n kinds
sleep 3
kubectl get rs -n kinds -o name | wc -l
used kinds q
kubectl delete quota second -n kinds
sleep 3
used kinds q

echo "== extended resources and huge pages"
pod ext a "limits: {example.com/a: 2}"
pod ext b "limits: {example.com/a: 1, example.com/b: 2, example.com/c: 2}"
pod ext c "limits: {memory: 1Gi, hugepages-2Mi: 6Mi}"
pod ext d "limits: {memory: 1Gi, hugepages-2Mi: 4Mi}"
pod ext e "requests: {ephemeral-storage: 1Gi}, limits: {ephemeral-storage: 3Gi}"
used ext q
kubectl describe quota q -n ext

echo "== an open request is refused before any excess"
pod both a ""
pod both b "" "resources: {requests: {cpu: 100m}}"

echo "== a drain on the server, as a dry run"
pod dry a "" "nodeName: west"
sleep 3
kubectl label pod a -n dry app=dry
kubectl drain west --dry-run=server --force --pod-selector app=dry; echo "rc $?"
kubectl create pdb p -n dry --selector=app=dry --min-available=1
sleep 3
kubectl drain west --dry-run=server --force --pod-selector app=dry --timeout=3s; echo "rc $?"
kubectl get pods -n dry -o name --chunk-size=1; kubectl get node west -o jsonpath='{.spec.unschedulable}{"\n"}'

echo "== a drain that gives up on a pod"
kubectl patch pod a -n dry -p '{"metadata":{"finalizers":["example.com/hold"]}}'
kubectl drain west --force --pod-selector app=dry --disable-eviction --grace-period=1 --skip-wait-for-delete-timeout=2; echo "rc $?"
kubectl drain west --pod-selector app=dry --skip-wait-for-delete-timeout=2; echo "rc $?"
