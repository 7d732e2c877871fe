package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/index"
)

func (c *store) Node(name string) (Node, bool) {
	if n, ok := c.findNode(name); ok {
		return n.public(), true
	}
	return Node{}, false
}

func (c *store) findNode(name string) (nodeView, bool) {
	id, ok := c.nodes.ids.Get(name)
	return c.node(id), ok && c.nodes.objects.At(id) != nil
}

func (c *store) idOf(name string) (int32, error) {
	node, ok := c.findNode(name)
	if !ok {
		return 0, fmt.Errorf("the cluster has no node %q", name)
	}
	return node.id, nil
}

func (c *store) node(id int32) nodeView { return nodeView{c: c, id: id} }

func (c *store) Nodes() []Node {
	nodes := slices.AppendSeq(make([]Node, 0, c.nodes.count), c.NodeSet().All())
	slices.SortFunc(nodes, func(a, b Node) int { return strings.Compare(a.Name(), b.Name()) })
	return nodes
}

func (c *store) NodeSet() NodeSet {
	all := make(index.Bits, c.nodes.pages())
	all.AddSet(c.nodes.present)
	return NodeSet{&c.cluster, all}
}

func (c *store) Pod(namespace, name string) *corev1.Pod {
	if p := c.pods.byName.At(nameIn(namespace, name)); p != nil {
		return p.pod
	}
	return nil
}

func (c *store) Pods() []*corev1.Pod { return podsOf(c.pods.sorted()) }

func (c *store) Queue() []*corev1.Pod {
	queue := make([]*podInfo, 0, c.pods.unbound.Len())
	for _, p := range c.pods.unbound.All() {
		if p.pod.DeletionTimestamp == nil {
			queue = append(queue, p)
		}
	}
	slices.SortFunc(queue, func(a, b *podInfo) int {
		return cmp.Or(priority.CompareQueue(a.pod, b.pod), cmp.Compare(a.arrival, b.arrival))
	})
	return podsOf(queue)
}

func (c *store) Objects() []runtime.Object {
	var objects []runtime.Object
	for _, node := range c.Nodes() {
		objects = append(objects, node.Object())
	}
	var records []*record
	for _, r := range c.objects.records.All() {
		records = append(records, r)
	}
	slices.SortFunc(records, func(a, b *record) int {
		return cmp.Or(cmp.Compare(a.key.kind, b.key.kind), a.key.compare(b.key.objectName))
	})
	for _, r := range records {
		objects = append(objects, r.object)
	}
	for _, pod := range c.Pods() {
		objects = append(objects, pod)
	}
	return objects
}

func (c *store) Requests(pod *corev1.Pod) corev1.ResourceList {
	return kube.Requests(pod, c.rules.Accounting)
}

func podsOf(infos []*podInfo) []*corev1.Pod {
	var pods []*corev1.Pod
	if len(infos) > 0 {
		pods = make([]*corev1.Pod, len(infos))
	}
	for i, p := range infos {
		pods[i] = p.pod
	}
	return pods
}
