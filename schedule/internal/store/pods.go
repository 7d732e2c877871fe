package store

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// Pods indexes the pods. Past the first four maps it holds bound pods only.
type Pods struct {
	byName, Unbound cow.Map[ObjectName, *Pod]
	Nominated       index.Groups[string, *Pod]   // unbound pods by nominated node
	Daemons         index.Groups[kube.Key, *Pod] // by DaemonSet
	arrivals        uint64

	Cohorts   index.Cohorts
	Terms     index.Table[termRole]
	termsOver index.Selectors[*Term]
	Ports     cow.Map[PortNumber, cow.Map[string, cow.Counts]] // by IP, then node
	Claims    cow.Map[ObjectName, cow.Counts]
	// priorities counts the pods of each.
	priorities cow.Map[int32, int]
}

// Sorted returns all the pods, by namespace and name.
func (s *Pods) Sorted() []*Pod {
	all := make([]*Pod, 0, s.byName.Len())
	for _, p := range s.byName.All() {
		all = append(all, p)
	}
	slices.SortFunc(all, func(a, b *Pod) int { return a.Name().compare(b.Name()) })
	return all
}

// putPod stores p, which no cluster holds yet, in place of its namesake.
func (c *Store) putPod(p *Pod) {
	o, s, name := c.writer(), &c.Pods, p.Name()
	if kube.Finished(p.Object) {
		c.dropPod(name)
		return
	}
	slot := s.byName.Edit(o, name)
	if old := *slot; old != nil {
		p.arrival = old.arrival
		c.unindex(o, name, old)
		if !p.bound || p.Object.Spec.NodeName != old.Object.Spec.NodeName {
			c.letGo(old, p)
		}
	} else {
		s.arrivals++
		p.arrival = s.arrivals
	}
	*slot = p
	if c.filePod(o, p, true); p.bound {
		p.node = c.Nodes.acquire(o, p.Object.Spec.NodeName)
		c.intern(o, p)
		c.seat(o, p)
	} else {
		s.Unbound.Set(o, name, p)
	}
}

// putPods is putPod for each. One by one, the pods of a large cluster would wait for main memory at each step.
// So a run of new bound pods takes each step together, and the last of them node by node.
func (c *Store) putPods(pods []*Pod) {
	for o, s := c.writer(), &c.Pods; len(pods) > 0; {
		run := 0
		for ; run < len(pods) && pods[run].bound && !kube.Finished(pods[run].Object); run++ {
			slot := s.byName.Edit(o, pods[run].Name())
			if *slot != nil {
				break
			}
			s.arrivals++
			*slot, pods[run].arrival = pods[run], s.arrivals
		}
		if run == 0 {
			c.putPod(pods[0])
			pods = pods[1:]
			continue
		}
		byNode := make([]uint64, run)
		for i, p := range pods[:run] {
			p.node = c.Nodes.acquire(o, p.Object.Spec.NodeName)
			byNode[i] = uint64(p.node)<<32 | uint64(i)
		}
		for _, p := range pods[:run] {
			c.filePod(o, p, true)
			c.intern(o, p)
		}
		slices.Sort(byNode)
		for _, at := range byNode {
			c.seat(o, pods[uint32(at)])
		}
		pods = pods[run:]
	}
}

// dropPod removes the pod of this name, if there is one.
func (c *Store) dropPod(name ObjectName) {
	if p := c.Pods.byName.At(name); p != nil {
		c.Lift(p)
		c.letGo(p, nil)
	}
}

// Lift removes one of the store's pods, and leaves its device claims as they are.
func (c *Store) Lift(p *Pod) {
	c.Pods.byName.Delete(c.writer(), p.Name())
	c.unindex(c.writer(), p.Name(), p)
}

func (c *Store) unindex(o cow.Owner, name ObjectName, p *Pod) {
	if c.filePod(o, p, false); p.bound {
		c.unbind(o, p)
	} else {
		c.Pods.Unbound.Delete(o, name)
	}
}

func (c *Store) filePod(o cow.Owner, p *Pod, member bool) {
	if set := p.filed.daemonSet; set.Name != "" {
		c.Pods.Daemons.Put(o, set, p, member)
	}
	if p.bound {
		return
	}
	if c.noteAddress(p.Object, member); p.filed.nominated != "" {
		c.Pods.Nominated.Put(o, p.filed.nominated, p, member)
		if id, ok := c.Nodes.Find(p.filed.nominated); ok {
			c.Nodes.History.Touch(o, id)
		}
	}
}

// Nominees returns, in no order, the pods for which a node keeps room from those that do not outrank them.
func (c *Store) Nominees(id int32) []*Pod {
	if c.Pods.Nominated.Len() == 0 || c.Nodes.Objects.At(id) == nil {
		return nil
	}
	return slices.DeleteFunc(c.Pods.Nominated.At(c.Nodes.Names.At(id)).AppendKeys(nil), func(p *Pod) bool {
		return len(p.Object.Spec.SchedulingGates) > 0 && !c.Rules.GatedNominationHoldsRoom
	})
}

// AnyBelow reports whether a bound pod has a lower priority than this.
func (s *Pods) AnyBelow(priority int32) bool {
	var few [8]int32
	return slices.ContainsFunc(s.priorities.AppendKeys(few[:0]), func(other int32) bool { return other < priority })
}

// intern files a bound pod under its cohort and its terms.
func (c *Store) intern(o cow.Owner, p *Pod) {
	s := &c.Pods
	var first bool
	if p.Cohort, first = s.Cohorts.Add(o, p.Cohort, p.node); first {
		c.notePopulation(p.Traits().Namespace, +1)
	}
	for i, term := range p.Terms {
		var isNew bool
		p.Terms[i], isNew = s.Terms.Add(o, term, p.node)
		if isNew {
			p.Terms[i].Value.PodTerm = index.CloneTerm(term.Value.PodTerm)
			s.fileTerm(o, p.Terms[i], true)
		}
	}
}

// seat adds a bound pod to its node.
func (c *Store) seat(o cow.Owner, p *Pod) {
	residents := c.Nodes.pods.Edit(o, p.node)
	at, _ := slices.BinarySearchFunc(residents.Items(), p, Compare)
	residents.Insert(o, at, p)
	c.account(o, p, +1)
}

func (c *Store) unbind(o cow.Owner, p *Pod) {
	s := &c.Pods
	c.account(o, p, -1)
	residents := c.Nodes.pods.Edit(o, p.node)
	residents.Delete(o, slices.Index(residents.Items(), p))
	for _, term := range p.Terms {
		if s.Terms.Remove(o, term, p.node) {
			s.fileTerm(o, term, false)
		}
	}
	if s.Cohorts.Remove(o, p.Cohort, p.node) {
		c.notePopulation(p.Traits().Namespace, -1)
	}
	c.Nodes.release(o, p.node)
}

func (s *Pods) fileTerm(o cow.Owner, term *Term, member bool) {
	scopes, _ := scopesOf(&term.Value.PodTerm)
	s.termsOver.Put(o, term, scopes, term.Value.Selector, member)
}

// account adds a bound pod to every running total, or takes it out.
func (c *Store) account(o cow.Owner, p *Pod, sign int32) {
	nodes, s, times := &c.Nodes, &c.Pods, int64(sign)
	nodes.cpu.Add(o, p.node, 0, times*p.CPU, times*p.ScoredCPU)
	nodes.memory.Add(o, p.node, 0, times*p.Memory, times*p.ScoredMemory)
	nodes.slots.Add(o, p.node, 0, times, 0)
	nodes.History.Touch(o, p.node)
	nodes.noteLeast(p.node)
	ranked := s.priorities.Edit(o, p.Rank.Priority)
	if *ranked += int(sign); *ranked == 0 {
		s.priorities.Delete(o, p.Rank.Priority)
	}
	for _, a := range p.Others {
		nodes.addResource(o, p.node, a.Name, int(sign), 0, a.Value)
	}
	for _, port := range p.Ports {
		byIP := s.Ports.Edit(o, port.PortNumber)
		index.Count(o, byIP, port.IP, p.node, sign)
		if byIP.Len() == 0 {
			s.Ports.Delete(o, port.PortNumber)
		}
	}
	if p.filed.disks > 0 {
		nodes.Storage.Edit(o, p.node).Volumes += sign * p.filed.disks
	}
	for _, claim := range p.filed.claims {
		nodes.Storage.Edit(o, p.node).Volumes += sign
		if !claim.Ephemeral {
			index.Count(o, &s.Claims, claim.ObjectName, p.node, sign)
		}
	}
	c.updateTallies(o, p, sign)
}

// remeasurePods follows a change of version that alters what pods take from their nodes.
func (c *Store) remeasurePods() {
	for _, old := range c.Pods.Sorted() {
		p := *old
		p.Footprint, p.Terms = Measure(p.Object, c.Rules.Accounting), slices.Clone(p.Terms)
		c.putPod(&p)
	}
}

// Stored returns the pod with this name as it was compiled, or nil.
func (s *Pods) Stored(namespace, name string) *Pod { return s.byName.At(NameIn(namespace, name)) }

// Find returns the pod with this name, or nil.
func (s *Pods) Find(namespace, name string) *corev1.Pod {
	if p := s.Stored(namespace, name); p != nil {
		return p.Object
	}
	return nil
}

// Queue returns the pods that wait for a node, in the order in which they are tried. wanted, unless nil, chooses among them.
func (s *Pods) Queue(wanted func(*Pod) bool) (queue []*Pod) {
	for _, p := range s.Unbound.All() {
		if p.Object.DeletionTimestamp == nil && (wanted == nil || wanted(p)) {
			queue = append(queue, p)
		}
	}
	slices.SortFunc(queue, func(a, b *Pod) int {
		return cmp.Or(priority.CompareQueue(a.Object, b.Object), cmp.Compare(a.arrival, b.arrival))
	})
	return queue
}
