// Command upstream reads a pod and a node from each line, and prints what k8s.io/component-helpers says of them.
// Its argument is the helpers' PodResourcesOptions, as JSON.
package main

import (
	"encoding/json"
	"log"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

type answer struct {
	Requests  corev1.ResourceList
	Tolerated []bool
	Matches   bool
	Score     int64
}

func main() {
	var options resource.PodResourcesOptions
	check(json.Unmarshal([]byte(os.Args[1]), &options))
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for in.More() {
		var q struct {
			Pod  *corev1.Pod
			Node *corev1.Node
		}
		check(in.Decode(&q))
		a := answer{Requests: resource.PodRequests(q.Pod, options)}
		for _, taint := range q.Node.Spec.Taints {
			a.Tolerated = append(a.Tolerated, scheduling.TolerationsTolerateTaint(klog.Background(), q.Pod.Spec.Tolerations, &taint, false))
		}
		a.Matches, _ = nodeaffinity.GetRequiredNodeAffinity(q.Pod).Match(q.Node) // as for the scheduler, an error is no match
		if rules := q.Pod.Spec.Affinity; rules != nil && rules.NodeAffinity != nil {
			preferred, err := nodeaffinity.NewPreferredSchedulingTerms(rules.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
			if a.Score = -1; err == nil {
				a.Score = preferred.Score(q.Node)
			}
		}
		check(out.Encode(a))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
