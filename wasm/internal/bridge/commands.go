package bridge

import (
	"errors"

	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/load"
)

// inputParams stand for the flags that every command has.
type inputParams struct {
	Input             []inputFile `json:"input"`
	KubernetesVersion string      `json:"kubernetesVersion"`
	Platform          string      `json:"platform"`
	Namespace         string      `json:"namespace"`
	Nodes             []string    `json:"nodes"`
	InstanceTypes     *inputFile  `json:"instanceTypes"`
	// whole keeps the fields that do not bear on placement.
	whole bool
}

type inputFile struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

func (p inputParams) sources() (sources []load.Source, options load.Options, err error) {
	for _, file := range p.Input {
		sources = append(sources, load.Text(file.Name, file.Text))
	}
	options = load.Options{Platform: p.Platform, Namespace: p.Namespace, NodePools: p.Nodes}
	if table := p.InstanceTypes; table != nil {
		options.InstanceTypes = load.Text(table.Name, table.Text)
	}
	if p.KubernetesVersion != "" {
		options.Version, err = schedule.ParseVersion(p.KubernetesVersion)
	}
	return sources, options, err
}

// answer loads the input, as the command does, and asks a question of it.
func answer[D any](b *Bridge, p inputParams, ask func(*load.Result) (*D, error)) (*D, error) {
	sources, options, err := p.sources()
	if err != nil {
		return nil, err
	}
	options.Trim = !p.whole
	in, err := load.Load(sources, options)
	if err != nil {
		return nil, err
	}
	b.warnings = in.Warnings
	return ask(in)
}

func (b *Bridge) schedule(p inputParams) (*report.Document, error) {
	return answer(b, p, func(in *load.Result) (*report.Document, error) {
		return report.Schedule(in, report.Options{Namespace: p.Namespace})
	})
}

type explainParams struct {
	inputParams
	Pods []string `json:"pods"`
}

func (b *Bridge) explain(p explainParams) (*report.Document, error) {
	return answer(b, p.inputParams, func(in *load.Result) (*report.Document, error) {
		return report.Explain(in, report.Options{Pods: p.Pods, Namespace: p.Namespace})
	})
}

type capacityParams struct {
	inputParams
	Subject string `json:"subject"`
	Limit   int    `json:"limit"`
}

func (b *Bridge) capacity(p capacityParams) (*report.CapacityDocument, error) {
	if p.Subject == "" {
		return nil, errors.New("capacity needs a subject: a pod's NAME, or a workload's KIND/NAME")
	}
	if p.Limit < 0 {
		return nil, errors.New("limit must not be negative")
	}
	return answer(b, p.inputParams, func(in *load.Result) (*report.CapacityDocument, error) {
		return report.Capacity(in, p.Subject, p.Namespace, p.Limit)
	})
}

func (b *Bridge) usage(p inputParams) (*report.UsageDocument, error) {
	return answer(b, p, func(in *load.Result) (*report.UsageDocument, error) { return report.Usage(in, p.Namespace) })
}
