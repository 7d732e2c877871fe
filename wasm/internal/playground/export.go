package playground

import (
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/config"
)

// An ExportQuery chooses the language of the omissions.
type ExportQuery struct {
	Language string `json:"language"`
}

// An Export is the cluster as YAML that podfit reads as a dump, and what that cannot carry.
type Export struct {
	Text      string   `json:"text"`
	Omissions []string `json:"omissions,omitempty"`
}

// Export writes the cluster as it is now.
func (p *Playground) Export(q ExportQuery) (Export, error) {
	omissions := p.omissions()
	if !p.origin.rules.none() {
		omissions = append(omissions, "the rules of the rules pane")
	}
	var all strings.Builder
	omissions = p.Voice(q.Language).Each(omissions)
	for _, omission := range omissions {
		fmt.Fprintf(&all, "# %s\n", words.Printable(p.Voice(q.Language).Of(words.Say("This leaves out %s.", omission))))
	}
	objects := p.session.Objects()
	if c := p.configuration(); c != nil {
		objects = append(objects, c)
	}
	for _, obj := range objects {
		text, err := yaml.Marshal(obj)
		if err != nil {
			return Export{}, fmt.Errorf("%v: %w", kube.KeyOf(obj), err)
		}
		all.WriteString("---\n")
		all.Write(text)
	}
	return Export{all.String(), omissions}, nil
}

func (p *Playground) configuration() (last *config.Configuration) {
	for _, written := range p.origin.input.Documents {
		if c, ok := written.Value.(*config.Configuration); ok {
			last = c
		}
	}
	return last
}

// omissions words what bears on the cluster's future and is in none of its objects.
func (p *Playground) omissions() (all []string) {
	s := p.session.Sim()
	var silent, using, others []string
	for _, node := range s.Cluster().Nodes() {
		if s.Failed(node.Name()) && !isNotReady(node.Object()) {
			silent = append(silent, node.Name())
		}
	}
	for _, pod := range s.Pods() {
		if _, set := s.MemoryUsage(pod.Namespace, pod.Name); set {
			using = append(using, podName(pod))
		}
	}
	for _, written := range p.origin.input.Documents {
		if _, isConfiguration := written.Value.(*config.Configuration); !isConfiguration && kube.KindOf(written.Value) == nil {
			others = append(others, kube.AnyKey(written.Value).String())
		}
	}
	if silent != nil {
		all = append(all, words.Say("the failure of %s, which nobody has noticed yet", words.Some(silent, 3)))
	}
	if using != nil {
		all = append(all, words.Say("the memory in use by %s", words.Some(using, 3)))
	}
	if others != nil {
		all = append(all, words.Say("the custom resources (%s)", words.Some(others, 3)))
	}
	return all
}
