package harness

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A Case is a cluster, some pods to place on it and, once recorded, what Kubernetes answered.
type Case struct {
	Name string `json:"name"`
	// Cluster holds objects as a person wrote them, and perhaps a KubeSchedulerConfiguration.
	Cluster []json.RawMessage `json:"cluster"`
	Probes  []Probe           `json:"probes"`
	// Kubernetes is the version that answered.
	Kubernetes string `json:"kubernetes,omitempty"`
	// Platform is the one whose admission plugins ran, if not upstream.
	Platform string `json:"platform,omitempty"`
	// Sequence means that a Scheduled probe stays on its node for those after it.
	// Otherwise probes never see one another.
	Sequence bool `json:"sequence,omitempty"`
}

// A Probe is a pod to place.
type Probe struct {
	Pod  json.RawMessage `json:"pod"`
	Want Answer          `json:"want"`
}

// The outcomes of a probe.
const (
	Scheduled = "Scheduled"
	Preempts  = "Preempts"
	Pending   = "Pending"
	Error     = "Error"    // the scheduling cycle failed
	Rejected  = "Rejected" // by the API server
)

// An Answer is what became of a probe.
type Answer struct {
	Outcome string `json:"outcome"`
	// Feasible lists the nodes that passed the filters.
	Feasible []string `json:"feasible,omitempty"`
	// Best lists the nodes with the top score, or the one that preemption chose.
	Best []string `json:"best,omitempty"`
	// Node is the one of Best that was drawn.
	Node string `json:"node,omitempty"`
	// Scores are weighted, by node and plugin, without zeros. A lone feasible node has none.
	Scores  map[string]map[string]int64 `json:"scores,omitempty"`
	Victims []string                    `json:"victims,omitempty"`
	Message string                      `json:"message,omitempty"`
	// Names is a word that podfit's error for a Rejected pod must hold, beside the pod's name.
	Names string `json:"names,omitempty"`
	// Claim is the first claim that the scheduler set out to bind on Node: to Volume or, without one, by provisioning.
	Claim  string `json:"claim,omitempty"`
	Volume string `json:"volume,omitempty"`
	// Devices are those that the scheduler gave the pod's first claim on Node, as "request=driver/pool/device".
	Devices []string `json:"devices,omitempty"`
	// Tolerations and NodeSelector are those of the admitted pod. Only a platform's cases have them.
	Tolerations  []corev1.Toleration `json:"tolerations,omitempty"`
	NodeSelector map[string]string   `json:"nodeSelector,omitempty"`
}

func (a *Answer) score(node, plugin string, score int64) {
	if a.Scores == nil {
		a.Scores = map[string]map[string]int64{}
	}
	if a.Scores[node] == nil {
		a.Scores[node] = map[string]int64{}
	}
	if score != 0 {
		a.Scores[node][plugin] = score
	}
}

// ReadCases reads a recording of cases.
func ReadCases(path string) iter.Seq2[Case, error] { return Read[Case](path) }

// Read reads a recording: one value a line, gzipped if path ends in .gz.
func Read[T any](path string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := read(path, yield); err != nil {
			yield(*new(T), fmt.Errorf("%s: %w", path, err))
		}
	}
}

func read[T any](path string, yield func(T, error) bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var text io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		if text, err = gzip.NewReader(file); err != nil {
			return err
		}
	}
	for decoder := json.NewDecoder(text); ; {
		var c T
		if err := decoder.Decode(&c); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !yield(c, nil) {
			return nil
		}
	}
}

// Append adds c to the recording at path, which stays readable between calls.
func Append(path string, c any) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	if !strings.HasSuffix(path, ".gz") {
		return errors.Join(json.NewEncoder(file).Encode(c), file.Close())
	}
	member := gzip.NewWriter(file)
	return errors.Join(json.NewEncoder(member).Encode(c), member.Close(), file.Close())
}
