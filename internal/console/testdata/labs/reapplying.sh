# Fields that an apply stops setting, and the rollouts of StatefulSets and DaemonSets.
exec 2>&1
workload() { # kind name spec pod-spec
kubectl ${VERB:-apply} -f - <<END
apiVersion: apps/v1
kind: $1
metadata: {name: $2}
spec:
  $3
  selector: {matchLabels: {app: $2}}
  template:
    metadata: {labels: {app: $2}}
    spec:
      $4
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: v1}]
END
}
show() { kubectl get $1 -o jsonpath='{.spec.replicas} {.spec.strategy}{.spec.updateStrategy} {.spec.template.spec.nodeSelector}{"\n"}'; }
status() { kubectl rollout status "$@" | tail -1 | sed -E 's/revision [a-z0-9-]+/revision X/'; }
revisions() { kubectl get controllerrevisions -l app=$1 -o jsonpath='{range .items[*]}{.revision}{"\n"}{end}' | sort -n | paste -s -d' '; }

for kind in Deployment StatefulSet; do
  echo "== $kind: what the last apply set goes back to its default"
  workload $kind a "replicas: 3" "nodeSelector: {kubernetes.io/hostname: east}"; show $kind/a
  workload $kind a; show $kind/a
  echo "== $kind: what it did not set stays"
  kubectl scale $kind/a --replicas=2
  workload $kind a; show $kind/a
  echo "== $kind: even after a scale"
  workload $kind a "replicas: 2"; kubectl scale $kind/a --replicas=4
  workload $kind a; show $kind/a
  echo "== $kind: without a last apply"
  VERB=create workload $kind b "replicas: 2"
  workload $kind b 2>/dev/null; show $kind/b
  kubectl delete $kind a b --cascade=foreground
done
echo "== a strategy that is left out"
workload Deployment c "strategy: {type: Recreate}"; workload Deployment c; show deploy/c
workload StatefulSet c2 "updateStrategy: {rollingUpdate: {partition: 1}}"; workload StatefulSet c2; show sts/c2
workload DaemonSet c3 "updateStrategy: {type: OnDelete}"; workload DaemonSet c3; show ds/c3

echo "== restart and status"
workload StatefulSet s "replicas: 2"; workload StatefulSet t "updateStrategy: {type: RollingUpdate}"; workload DaemonSet d
for w in sts/s sts/t ds/d; do
  status $w
  kubectl rollout restart $w
  status $w
  kubectl get pods -l app=${w#*/} -o yaml | grep -c restartedAt
  kubectl rollout history $w
  kubectl rollout undo $w
  status $w
  kubectl get pods -l app=${w#*/} -o yaml | grep -c restartedAt
  kubectl rollout pause $w
  kubectl rollout resume $w
done
echo "== a rollout that hangs"
for w in sts/s ds/d; do
  kubectl patch $w -p '{"spec":{"template":{"spec":{"containers":[{"name":"main","resources":{"requests":{"cpu":"99"}}}]}}}}'
  sleep 6
  kubectl rollout status $w --timeout=2s; echo "rc $?"
done
echo "== OnDelete"
workload StatefulSet o "updateStrategy: {type: OnDelete}
  revisionHistoryLimit: 1"
for v in v2 v3 v4 v5; do sleep 2; kubectl set image sts/o main=$v; done
sleep 2; revisions o
kubectl rollout status sts/o; echo "rc $?"
kubectl delete pod o-0; sleep 3; revisions o
kubectl get sts o -o jsonpath='{.status.currentReplicas}/{.status.updatedReplicas}{"\n"}'
