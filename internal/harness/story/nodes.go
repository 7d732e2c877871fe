package story

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/harness"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/advise"
)

// An Outcome is podfit's word on a cluster's nodes, and what came of acting on it.
type Outcome struct {
	// Kind is what podfit said, or "" if the story gave it nothing to say.
	Kind string
	// Wrong is empty if the cluster agreed.
	Wrong string
}

// offered is a pool that the stories' clusters lack, a little cheaper for each CPU than their own nodes.
const offered = "name=new,count=0,max=6,cpu=6,memory=16Gi,price=5,zones=zone-a/zone-b,label=disk=ssd"

// running brings up a seed's cluster.
func (a *author) running(ctx context.Context, c *harness.Cluster) (*harness.State, error) {
	if err := c.Reset(ctx, 100*time.Millisecond); err != nil {
		return nil, err
	}
	return a.build(ctx, c)
}

func advisorOf(ctx context.Context, c *harness.Cluster, pools ...string) (*advise.Advisor, error) {
	dump, err := c.Dump(ctx)
	if err != nil {
		return nil, err
	}
	in, err := input(dump, nil, pools...)
	if err != nil {
		return nil, err
	}
	return advise.For(in, in.Cluster), nil
}

// TryPlan prices a seed's nodes, perhaps scales a workload up, and carries out the plan for a dump of that.
func TryPlan(ctx context.Context, c *harness.Cluster, seed int64) (t Outcome, _ error) {
	a := newAuthor(seed)
	state, err := a.running(ctx, c)
	for _, node := range a.nodes {
		price := object{"podfit/price": fmt.Sprint(node.Status.Allocatable.Cpu().Value())}
		err = cmp.Or(err, c.Patch(ctx, kube.KeyOf(node), object{"metadata": object{"annotations": price}}))
	}
	if i := slices.IndexFunc(a.apps, (*app).scales); i >= 0 && a.chance(50) {
		err = cmp.Or(err, c.Patch(ctx, a.apps[i].key(), object{"spec": object{"replicas": a.apps[i].replicas + 4}}))
	}
	if err == nil {
		state, err = c.Settle(ctx)
	}
	if err != nil {
		return t, err
	}
	advisor, err := advisorOf(ctx, c, offered)
	if err != nil {
		return t, err
	}
	plan, err := advisor.Plan(ctx, advise.PlanOptions{Effort: 0.2})
	if err != nil || plan.Status != advise.StatusPassed || len(plan.Steps) == 0 {
		return t, err
	}
	var kinds []string
	for _, step := range plan.Steps {
		switch kinds = append(kinds, step.Action); step.Action {
		case "add":
			err = join(ctx, c, plan.Objects)
		case "drain":
			t.Wrong, err = drained(ctx, c, step.Nodes[0], state)
		case "delete":
			err = deleteNodes(ctx, c, step.Nodes...)
		default:
			_, err = c.Shell(ctx, step.Command, nil)
		}
		if err == nil {
			state, err = c.Settle(ctx)
		}
		if err != nil || t.Wrong != "" {
			break
		}
	}
	slices.Sort(kinds)
	t.Kind = "a plan to " + strings.Join(slices.DeleteFunc(slices.Compact(kinds), func(kind string) bool { return kind == "cordon" }), ", ")
	if err == nil {
		t.Wrong = cmp.Or(t.Wrong, lacking(state))
	}
	return t, err
}

// TryUpgrade replaces a seed's nodes in turn, and compares how that ends with the upgrade check.
func TryUpgrade(ctx context.Context, c *harness.Cluster, seed int64) (t Outcome, _ error) {
	a := newAuthor(seed)
	state, err := a.running(ctx, c)
	if err != nil {
		return t, err
	}
	advisor, err := advisorOf(ctx, c)
	if err != nil {
		return t, err
	}
	surge := pick(a, 0, 1, 1)
	results, err := advisor.Check(ctx, advise.CheckOptions{Only: []advise.Check{advise.Upgrade}, Surge: &surge})
	if err != nil {
		return t, err
	}
	// What only some draws fail may go either way in one real run.
	foretold, certain := "an upgrade that ends", results[0].Passed()
	for _, f := range results[0].Findings {
		if f.Severity == advise.SeverityError && foretold != "an upgrade that sticks" {
			if foretold = "an upgrade that leaves pods out"; strings.Contains(f.Summary, " sticks at ") {
				foretold = "an upgrade that sticks"
			}
			certain = f.Draws == results[0].Draws
		}
	}
	if !certain || lacking(state) != "" {
		return t, nil
	}
	t.Kind = foretold
	seen, why, err := upgrade(ctx, c, state, a.nodes, surge)
	if seen != foretold {
		t.Wrong = fmt.Sprintf("with a surge of %d it was %s: %s", surge, seen, why)
	}
	return t, err
}

func upgrade(ctx context.Context, c *harness.Cluster, state *harness.State, old []*corev1.Node, surge int) (ending, why string, err error) {
	for i, node := range old {
		fresh := node.DeepCopy()
		fresh.Name, fresh.Spec.Unschedulable = fmt.Sprintf("node-%d", len(old)+i+1), false
		fresh.Labels[corev1.LabelHostname] = fresh.Name
		steps := []func() error{
			func() (err error) { why, err = drained(ctx, c, node.Name, state); return err },
			func() error { return deleteNodes(ctx, c, node.Name) },
		}
		for _, step := range slices.Insert(steps, 2-2*surge, func() error { return addNodes(ctx, c, fresh) }) {
			if err = step(); err != nil || why != "" {
				return "an upgrade that sticks", why, err
			}
			if state, err = c.Settle(ctx); err != nil {
				return "", "", err
			}
		}
	}
	if why = lacking(state); why != "" {
		return "an upgrade that leaves pods out", why, nil
	}
	return "an upgrade that ends", "", nil
}

func addNodes(ctx context.Context, c *harness.Cluster, nodes ...runtime.Object) error {
	var all []json.RawMessage
	for _, obj := range nodes {
		node := obj.(*corev1.Node).DeepCopy()
		node.Status.Conditions = harness.NodeIsReady()
		all = append(all, written(node))
	}
	return c.Create(ctx, all...)
}

// join adds nodes cordoned, so that they get their DaemonSets' pods first, and then opens one after another.
func join(ctx context.Context, c *harness.Cluster, nodes []runtime.Object) error {
	for _, node := range nodes {
		node.(*corev1.Node).Spec.Unschedulable = true
	}
	err := addNodes(ctx, c, nodes...)
	for i := 0; i < len(nodes) && err == nil; i++ {
		if _, err = c.Settle(ctx); err == nil {
			err = c.Patch(ctx, kube.KeyOf(nodes[i]), object{"spec": object{"unschedulable": false}})
		}
	}
	return err
}

// deleteNodes also deletes the pods that are left on them, which the garbage collector would take a minute to.
func deleteNodes(ctx context.Context, c *harness.Cluster, names ...string) (err error) {
	for _, name := range names {
		_, failure := c.Shell(ctx, "kubectl delete node "+name+" && kubectl delete pods -A --force --wait=false --field-selector spec.nodeName="+name, nil)
		err = errors.Join(err, failure)
	}
	return err
}

// drained drains a node, and says what held that up, if anything.
func drained(ctx context.Context, c *harness.Cluster, node string, state *harness.State) (string, error) {
	seen := &Seen{Changed: state}
	if err := drainNode(ctx, c, node, seen); err != nil || len(seen.Unevicted) == 0 {
		return "", err
	}
	return fmt.Sprintf("the drain of %s sticks: %v", node, seen.Unevicted), nil
}

// lacking tells of a workload that is short of pods on nodes, or is "".
func lacking(state *harness.State) string {
	for _, w := range state.Workloads() {
		if lack(w) != "" {
			return w.Key.String() + lack(w)
		}
	}
	return ""
}
