package bridge

import (
	"encoding/json"
	"errors"
	"fmt"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/wasm/internal/kept"
)

type createClusterParams struct {
	inputParams
	kept.Rules
}

func (b *Bridge) createCluster(p createClusterParams) (int, error) {
	sources, options, err := p.sources()
	if err != nil {
		return 0, err
	}
	in, err := load.Load(sources, options)
	if err != nil {
		return 0, err
	}
	c, err := kept.New(in, p.Namespace, p.Rules, b.askScript)
	if err != nil {
		return 0, err
	}
	if len(sources) > 0 {
		b.warnings = c.Warnings
	}
	return b.keep(c), nil
}

func (b *Bridge) keep(c *kept.Cluster) int {
	if b.clusters == nil {
		b.clusters = map[int]*kept.Cluster{}
	}
	b.lastID++
	b.clusters[b.lastID] = c
	return b.lastID
}

// askScript interrupts the request under way with a question.
func (b *Bridge) askScript(q kept.Question) ([]any, error) {
	question, err := json.Marshal(response{Question: &q})
	if err != nil {
		return nil, err
	}
	var reply struct {
		Answers []any   `json:"answers"`
		Error   *string `json:"error"`
	}
	if err = json.Unmarshal(b.Ask(question), &reply); err == nil && reply.Error != nil {
		err = errors.New(*reply.Error)
	}
	return reply.Answers, err
}

// clusterParams are those of every method of a cluster. The script passes each method its own.
type clusterParams struct {
	Cluster   int        `json:"cluster"`
	Text      string     `json:"text"`
	Pod       kept.Ref   `json:"pod"`
	Pods      []kept.Ref `json:"pods"`
	Model     kept.Ref   `json:"model"`
	Node      *string    `json:"node"`
	Names     []string   `json:"names"`
	Name      string     `json:"name"`
	Kind      string     `json:"kind"`
	Namespace string     `json:"namespace"`
}

// onCluster answers the method with this name.
func onCluster(name string) handler {
	return method(func(b *Bridge, p clusterParams) (any, error) {
		c := b.clusters[p.Cluster]
		if c == nil {
			return nil, errors.New("the cluster has been freed")
		}
		c.Warnings = nil
		defer func() { b.warnings = c.Warnings }()
		switch name {
		case "add":
			return nil, c.Add(p.Text)
		case "remove":
			return nil, c.Remove(p.Text)
		case "fork":
			return b.keep(c.Fork()), nil
		case "schedule", "explain":
			return c.Schedule(p.Pod, name == "explain")
		case "place":
			return c.Place(p.Pod, p.Node)
		case "scheduleAll":
			return c.ScheduleAll()
		case "unbind":
			return nil, unbind(c, p.Pods)
		case "evict":
			return evict(c, p.Pod)
		case "addNode":
			return nil, c.AddNode(p.Name, p.Model)
		case "failNode":
			return namesOf(c.FailNode(p.Names...))
		case "failZone":
			return namesOf(c.FailZone(p.Name))
		case "movable":
			if node, ok := c.Node(p.Name); ok {
				return namesOf(node.Movable(), nil)
			}
			return nil, fmt.Errorf("the cluster has no node %q", p.Name)
		case "list":
			if kind := kube.FindKind(p.Kind); kind != nil {
				p.Kind = kind.Name
			} else if p.Kind == "" || !unicode.IsUpper(rune(p.Kind[0])) {
				return nil, fmt.Errorf("there is no kind %q: a custom resource goes by its kind, such as PodGroup", p.Kind)
			}
			return append([]runtime.Object{}, c.List(p.Kind, p.Namespace)...), nil
		case "free":
			delete(b.clusters, p.Cluster)
			return nil, nil
		}
		return nil, fmt.Errorf("a cluster has no method %q", name)
	})
}

func unbind(c *kept.Cluster, refs []kept.Ref) (err error) {
	pods := make([]*corev1.Pod, len(refs))
	for i, ref := range refs {
		if pods[i], err = c.Held(ref); err != nil {
			return err
		}
	}
	return c.Unbind(pods...)
}

type eviction struct {
	Evicted bool   `json:"evicted"`
	Message string `json:"message,omitempty"`
}

func evict(c *kept.Cluster, ref kept.Ref) (eviction, error) {
	pod, err := c.Held(ref)
	if err == nil {
		err = c.Evict(pod)
	}
	if refusal, refused := errors.AsType[*apierrors.StatusError](err); refused {
		return eviction{Message: refusal.Error()}, nil
	}
	return eviction{Evicted: true}, err
}

func namesOf(pods []*corev1.Pod, err error) ([]string, error) {
	names := make([]string, len(pods))
	for i, pod := range pods {
		names[i] = kube.KeyOf(pod).Namespace + "/" + pod.Name
	}
	return names, err
}

// leaf makes a handler of a question about plain objects, which may have fields that these API types lack.
func leaf[R any](f func(kept.Pair) (R, error)) handler {
	return func(_ *Bridge, encoded json.RawMessage) (any, error) {
		var pair kept.Pair
		if err := json.Unmarshal(encoded, &pair); err != nil {
			return nil, wordedForScripts(err)
		}
		return f(pair)
	}
}
