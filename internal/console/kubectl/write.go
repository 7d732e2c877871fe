package kubectl

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/sim"
)

const (
	dryRunClient = "client"
	dryRunServer = "server"
)

var dryRunModes = []string{"none", dryRunClient, dryRunServer}

func (c *command) isDryRun() bool { return c.dryRun == dryRunClient || c.dryRun == dryRunServer }

// server returns the cluster to write to, which for a dry run is one that is thrown away.
func (c *command) server() *sim.Simulator {
	if c.isDryRun() {
		return c.Sim.Fork()
	}
	return c.Sim
}

func (c *command) send(obj kube.Object, call func(*sim.Simulator, runtime.Object) (runtime.Object, error)) (kube.Object, error) {
	if c.dryRun == dryRunClient {
		return obj, nil
	}
	answer, err := call(c.server(), obj)
	if err != nil {
		return nil, err
	}
	return answer.(kube.Object), nil
}

func (c *command) create(obj kube.Object) (kube.Object, error) {
	return c.send(obj, (*sim.Simulator).Create)
}

func (c *command) update(obj kube.Object) (kube.Object, error) {
	return c.send(obj, (*sim.Simulator).Update)
}

// modify updates each object to what change makes of a copy of it, and reports the word that change returns, if any.
func (c *command) modify(objects []kube.Object, change func(kube.Object) (done string, err error)) {
	for _, obj := range objects {
		if obj = c.current(obj); obj == nil { // the change to an earlier object removed it
			continue
		}
		changed := obj.DeepCopyObject().(kube.Object)
		done, err := change(changed)
		if err == nil && !equality.Semantic.DeepEqual(obj, changed) {
			changed, err = c.update(changed)
		}
		if !c.fail(err) && (done != "" || !c.printer.IsTable()) {
			c.report(changed, done)
		}
	}
}

// report prints "pod/web created", or the object in the format of -o.
func (c *command) report(obj kube.Object, done string) {
	if c.printer.IsTable() {
		fmt.Fprintln(c.Stdout, printers.Name(obj), done+c.dryRunNote())
	} else {
		c.fail(c.printer.Object(obj))
	}
}

func (c *command) dryRunNote() string {
	return map[string]string{dryRunClient: " (dry run)", dryRunServer: " (server dry run)"}[c.dryRun]
}
