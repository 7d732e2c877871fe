package advise

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/acts"
)

// PlanOptions steer [Advisor.Plan]. The zero value asks only that everything runs.
type PlanOptions struct {
	// Survives names the checks that the planned cluster must pass besides [Fits]: any of [Checks].
	Survives []Check
	// Headroom is the share of CPU and memory, below 1, that must stay free on every set of nodes that some pods are confined to.
	Headroom float64
	// AddOnly keeps every node that there is.
	AddOnly bool
	// Draws is as in [CheckOptions].
	Draws int
	// Effort multiplies the work that the search may do. Zero means 1.
	Effort float64
	// Progress, if set, is called after each trial with the share of that work which is done, and with the best cost so far or -1.
	Progress func(done, cost float64)
}

// A Plan says which nodes to pay for. Costs are those of an hour of all the nodes that have a price.
type Plan struct {
	// Status is failed if no plan was found, and incomplete if the one found rests on the Caveats.
	Status Status  `json:"status"`
	Cost   float64 `json:"cost"`
	// LowerBound is what no packing of the pods could beat, whatever the scheduler did.
	LowerBound float64 `json:"lowerBound"`
	// CostBefore is that of the input's nodes.
	CostBefore float64      `json:"costBefore"`
	Pools      []PoolChange `json:"pools"`
	// Objects are the Nodes to add, and after them their CSINodes and ResourceSlices.
	Objects []runtime.Object `json:"objects"`
	Steps   []PlanStep       `json:"steps"`
	// Kept says what holds each of the input's priced nodes that stays.
	Kept []Hold `json:"kept,omitempty"`
	// Premiums say what each of Survives, and then Headroom, adds to the cost of those before it.
	Premiums []Premium `json:"premiums,omitempty"`
	// Costliest is the rule or request without which the cheapest plan was found, and what that saves. It is nil if none saved anything.
	Costliest *Premium `json:"costliest,omitempty"`

	// Obstacle says why there is no plan, and Unplaced has one pod of each workload that no pool takes.
	Obstacle string     `json:"obstacle,omitempty"`
	Unplaced []Unplaced `json:"unplaced,omitempty"`
	Caveats  []string   `json:"caveats,omitempty"`
	// Interrupted is set if the context ended the search, and OutOfEffort if its budget did.
	Interrupted bool `json:"interrupted,omitempty"`
	OutOfEffort bool `json:"outOfEffort,omitempty"`
}

// A PoolChange is what a plan does to one pool.
type PoolChange struct {
	Name   string `json:"name"`
	Add    int    `json:"add"`
	Remove int    `json:"remove"`
	// AddIn shares Add out by zone, if the pool has zones.
	AddIn map[string]int `json:"addIn,omitempty"`
	// Nodes is how many it then has, and Price is that of one.
	Nodes int     `json:"nodes"`
	Price float64 `json:"price"`
}

// A PlanStep is one thing to do, once those before it are done.
type PlanStep struct {
	// Action is "cordon", "add", "drain" or "delete".
	Action string   `json:"action"`
	Nodes  []string `json:"nodes"`
	// Command is empty for nodes to add, which only their provider can.
	Command string `json:"command,omitempty"`
}

// A Hold is why a node stays.
type Hold struct {
	Node   string `json:"node"`
	Reason string `json:"reason"`
}

// A Premium is what one wish costs.
type Premium struct {
	Name string  `json:"name"`
	Cost float64 `json:"cost"`
}

// Unplaced is a pod that no pool has a node for, and so many more of its workload.
type Unplaced struct {
	Pod      string        `json:"pod"`
	More     int           `json:"more,omitempty"`
	Refusals []PoolRefusal `json:"refusals"`
}

const mostEffort = 1000

// Plan searches the pools that have a price for the cheapest nodes on which the scheduler places every pod, in every draw.
// docs/plan.md says how. If ctx ends once there is a plan, that plan is returned, and no error.
func (a *Advisor) Plan(ctx context.Context, options PlanOptions) (_ *Plan, err error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	current, err := a.current()
	if err != nil {
		return nil, err
	}
	current.call.Context = ctx
	defer func() { current.call.Context = context.Background() }()
	defer recoverInto(&err)
	p, err := current.newPlanner(options)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Pools: []PoolChange{}, Objects: []runtime.Object{}, Steps: []PlanStep{}, CostBefore: p.cost(p.asIs()).Float()}
	stuck := p.meetEach(plan)
	if stuck == nil && p.err == nil {
		plan.Costliest = p.costliest()
	}
	plan.Interrupted, current.call.Context = ctx.Err() != nil, context.Background()
	switch {
	case plan.Interrupted && p.best == nil:
		return nil, fmt.Errorf("no plan had been found yet: %w", ctx.Err())
	case p.err != nil && !plan.Interrupted:
		return nil, p.err
	case stuck != nil && !plan.Interrupted:
		p.tellStuck(plan, stuck)
		return plan, nil
	}
	return plan, p.tell(plan)
}

func (o PlanOptions) validate() error {
	for _, check := range o.Survives {
		if !slices.Contains(Checks(), check) {
			return fmt.Errorf("a plan cannot be held to %q: choose from %v", check, Checks()[1:])
		}
	}
	switch {
	case !(o.Headroom >= 0 && o.Headroom < 1):
		return fmt.Errorf("the headroom is a share from 0 to below 1, and not %v", o.Headroom)
	case !(o.Effort >= 0 && o.Effort <= mostEffort):
		return fmt.Errorf("the effort is a number above 0 and up to %d, and not %v", mostEffort, o.Effort)
	}
	return CheckOptions{Draws: o.Draws}.validate()
}

// meetEach plans for everything to run, and then for each further wish on top of the last. It returns what stopped it, if anything.
func (p *planner) meetEach(plan *Plan) *failure {
	wishes := slices.DeleteFunc(Checks(), func(check Check) bool { return check != Fits && !slices.Contains(p.Survives, check) })
	stages := len(wishes)
	if p.Headroom > 0 {
		stages++
	}
	for i := range stages {
		name, before := "", p.best
		if i < len(wishes) {
			name, p.checks = string(wishes[i]), wishes[:i+1]
		} else {
			name, p.cuts = fmt.Sprintf("%.4g%% headroom", 100*p.Headroom), append(p.cuts, p.headroomCuts()...)
		}
		p.best = nil // it does not meet this wish
		if stuck := p.solve(before, p.budget*(i+1)/stages); p.best == nil {
			return cmp.Or(stuck, &failure{})
		}
		if before != nil {
			plan.Premiums = append(plan.Premiums, Premium{name, max(0, p.cost(p.best)-p.cost(before)).Float()})
		}
	}
	return nil
}

// tell describes the best mix.
func (p *planner) tell(plan *Plan) error {
	ch := p.changeOf(p.best)
	plan.Status, plan.Cost, plan.LowerBound, plan.OutOfEffort = StatusPassed, p.cost(p.best).Float(), p.bound.Float(), p.outOfEffort
	if plan.Caveats = p.caveats; len(p.caveats) > 0 {
		plan.Status = StatusIncomplete
	}
	for _, pool := range p.fleet.Pools {
		change := PoolChange{Name: pool.Name}
		for i, s := range p.slots {
			if s.pool != pool {
				continue
			}
			more := p.best[i] - len(s.nodes)
			change.Nodes, change.Add, change.Remove = change.Nodes+p.best[i], change.Add+max(0, more), change.Remove+max(0, -more)
			if more > 0 && s.model.Zone != "" {
				if change.AddIn == nil {
					change.AddIn = map[string]int{}
				}
				change.AddIn[s.model.Zone] = more
			}
		}
		// Of the hundreds of types that a NodePool may buy, only those in use are of interest.
		if pool.Price != nil && (change.Nodes+change.Remove > 0 || pool.Name == pool.Group) {
			change.Price = pool.Price.Float()
			plan.Pools = append(plan.Pools, change)
		}
	}
	var added []string
	var extras []runtime.Object
	for _, a := range ch.added {
		objects := whole(a.Objects()...)
		added, plan.Objects, extras = append(added, a.Name), append(plan.Objects, objects[0]), append(extras, objects[1:]...)
	}
	plan.Objects = append(plan.Objects, extras...)
	step := func(action string, nodes []string, command ...string) {
		if len(nodes) > 0 && command != nil {
			command = append(command, nodes...)
		}
		if len(nodes) > 0 {
			plan.Steps = append(plan.Steps, PlanStep{action, nodes, words.Command(command...)})
		}
	}
	step("cordon", ch.drained, "kubectl", "cordon")
	step("delete", ch.dropped, "kubectl", "delete", "node")
	step("add", added)
	for _, node := range ch.drained {
		plan.Steps = append(plan.Steps, PlanStep{"drain", []string{node}, acts.DrainCommand(node)})
		step("delete", []string{node}, "kubectl", "delete", "node")
	}
	return p.tellHolds(plan)
}

// tellStuck says why there is no plan.
func (p *planner) tellStuck(plan *Plan, f *failure) {
	if plan.Status, plan.Obstacle = StatusFailed, f.reason; len(p.checks) == 1 && len(f.pods) > 0 {
		plan.Obstacle = podsThat(len(f.pods), "fits no pool", "fit no pool")
	}
	index := map[kube.Key]int{}
	for _, pod := range f.pods {
		if i, told := index[p.ownerOf(pod)]; told {
			plan.Unplaced[i].More++
			continue
		}
		index[p.ownerOf(pod)] = len(plan.Unplaced)
		plan.Unplaced = append(plan.Unplaced, Unplaced{Pod: podName(pod), Refusals: refusalsOf(f.grower, pod)})
	}
}
