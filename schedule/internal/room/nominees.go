package room

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/store"
)

// A nomineePage has the pods for which a page's nodes keep room.
type nomineePage struct {
	stamp index.Stamp
	nodes uint64
	// A lane's nominees end at its entry, and start at that of the lane before.
	ends [cow.PageSize + 1]int32
	pods []nominee
}

type nominee struct {
	cpu, memory int64
	priority    int32
	pod         *store.Pod
}

func (t *Table) nomineesOf(page int) *nomineePage {
	p, stamp := &t.nominees[page], t.store.Nodes.History.Stamp(page)
	if p.stamp == stamp {
		return p
	}
	clear(p.pods)
	p.stamp, p.nodes, p.pods = stamp, 0, p.pods[:0]
	for lane := range int32(cow.PageSize) {
		for _, pod := range t.store.Nominees(int32(page<<6) + lane) {
			p.nodes, p.pods = p.nodes|1<<lane, append(p.pods, nominee{pod.CPU, pod.Memory, pod.Rank.Priority, pod})
		}
		p.ends[lane+1] = int32(len(p.pods))
	}
	return p
}

// held returns the room that a node keeps from the pod.
func (p *nomineePage) held(lane int32, ask *Ask) (held Amounts) {
	for _, n := range p.pods[p.ends[lane]:p.ends[lane+1]] {
		if n.priority >= ask.Priority && n.pod != ask.Self {
			held = Amounts{held.CPU + n.cpu, held.Memory + n.memory, held.Slots + 1}
		}
	}
	return held
}

// Nominated narrows nodes to those that have nominees.
func (t *Table) Nominated(nodes index.Bits) {
	for page, word := range nodes {
		if word != 0 {
			nodes[page] &= t.nomineesOf(page).nodes
		}
	}
}

// Crowded adds to each set those of the nodes that are short of its resource once their nominees count.
func (t *Table) Crowded(nodes index.Bits, ask Ask, cpu, memory, slots index.Bits) {
	all := &t.store.Nodes
	cpus, memories, pods := all.Resource(corev1.ResourceCPU), all.Resource(corev1.ResourceMemory), all.Resource(corev1.ResourcePods)
	for page, word := range nodes {
		if word == 0 {
			continue
		}
		p, a, b, c := t.nomineesOf(page), cpus.Page(page), memories.Page(page), pods.Page(page)
		for lane := range (index.Bits{word & p.nodes}).All() {
			held := p.held(lane, &ask)
			cpu[page] |= index.Bit(a.Free(lane)-held.CPU < ask.CPU) << lane
			memory[page] |= index.Bit(b.Free(lane)-held.Memory < ask.Memory) << lane
			slots[page] |= index.Bit(c.Free(lane)-held.Slots < ask.Slots) << lane
		}
	}
}
