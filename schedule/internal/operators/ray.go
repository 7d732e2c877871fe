package operators

import (
	"math"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/custom"
)

func finishRay(r *resource) {
	cluster := r.find("spec.rayClusterSpec | spec.rayClusterConfig | spec", custom.Field{})
	suspended := cluster.At("suspend").Value == true || r.At("spec.suspend").Value == true
	for _, s := range r.StandIns {
		group := s.item
		switch {
		case suspended || group.At("suspend").Value == true:
			s.set("spec.replicas", int64(0))
		case group.At("groupName").Present():
			least, most := group.At("minReplicas").IntOr(0), group.At("maxReplicas").IntOr(math.MaxInt32)
			if _, ok := group.At("replicas").Int(); ok || !group.At("replicas").Present() {
				s.set("spec.replicas", max(least, min(group.At("replicas").IntOr(0), most))*group.At("numOfHosts").IntOr(1))
			}
		case cluster.At("enableInTreeAutoscaling").Value == true:
			path := s.container("autoscaler")
			s.take(path+".resources", cluster.At("autoscalerOptions.resources"))
			s.take(path+".securityContext", cluster.At("autoscalerOptions.securityContext"))
			s.fillIn(path, mapping{"resources": mapping{"limits": mapping{"cpu": "500m", "memory": "512Mi"}}})
		}
		if r.Kind.Kind == "RayCluster" {
			s.label("ray.io/cluster", r.GetName())
			continue
		}
		s.PodOwner.Name += "-*" // a cluster with a generated name
		s.set("spec.template.metadata.labels[ray.io/cluster]", r.GetName())
		if r.Kind.Kind == "RayService" && r.At("spec.upgradeStrategy.type").Text() != "None" {
			s.rollSideBySide()
		}
	}
	if mode := r.At("spec.submissionMode").Text(); r.Kind.Kind == "RayJob" && !suspended && (mode == "" || mode == "K8sJobMode") {
		s := r.newStandIn(kube.Job, r.GetName())
		if s.take("spec.template", r.At("spec.submitterPodTemplate")); !s.at("spec.template").Present() {
			s.set(s.container("ray-job-submitter")+".resources", mapping{
				"requests": mapping{"cpu": "500m", "memory": "200Mi"}, "limits": mapping{"cpu": "1", "memory": "1Gi"},
			})
		}
	}
}
