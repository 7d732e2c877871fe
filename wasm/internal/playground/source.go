package playground

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/manifest"
)

// A file is one of the session's, and what reading it as manifests gave.
type file struct {
	document
	Problems []manifest.Problem `json:"problems,omitempty"`
	Warnings []manifest.Problem `json:"warnings,omitempty"`

	objects []manifest.Object
}

const mostFiles = 500

// readFiles returns the session's files, and reads only those that have changed.
func (p *Playground) readFiles() []*file {
	var files []*file
	known, names := p.files, p.session.Files()
	p.files = map[string]*file{}
	for _, name := range names[:min(len(names), mostFiles)] {
		text, _ := p.session.ReadFile(name) // a file in memory can always be read
		f := known[name]
		if f == nil || f.Text != text {
			f = readFile(strings.TrimPrefix(name, home+"/"), text)
		}
		p.files[name], files = f, append(files, f)
	}
	return files
}

func readFile(name, text string) *file {
	f := &file{document: document{name, text}}
	if slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name)) {
		in, err := manifest.Reader{Custom: true}.Read(name, strings.NewReader(text))
		f.Problems, _ = errors.AsType[manifest.Problems](err)
		f.Warnings, f.objects = in.Warnings, in.Objects
	}
	return f
}

// A Sort is what a dropped file parses as.
type Sort struct {
	Nodes bool `json:"nodes,omitempty"`
	// Exported is set if it has objects that come from a cluster.
	Exported bool `json:"exported,omitempty"`
}

// SortOf reads as much of a text as it can.
func SortOf(l Line) (sort Sort) {
	in, _ := manifest.Reader{Trim: true}.Read("", strings.NewReader(l.Text)) // its faults are shown once it is in the editor
	for _, written := range in.Objects {
		if obj, ok := written.Value.(kube.Object); ok {
			sort.Nodes, sort.Exported = sort.Nodes || kube.KindOf(obj) == kube.Node, sort.Exported || kube.Exported(obj)
		}
	}
	return sort
}

// A Place is a field of an object in the cluster, or with no path the object itself.
type Place struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Path      string `json:"path"`
	// Taint takes the place of Path for one of a node's, whose position may have changed.
	Taint string `json:"taint,omitempty"`
}

// pathIn returns the place's path in one form of its object, and false if that lacks the taint or the cordon that is meant.
func (place Place) pathIn(obj runtime.Object) (string, bool) {
	node, isNode := obj.(*corev1.Node)
	if isNode && place.Taint != "" {
		i := slices.IndexFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.ToString() == place.Taint })
		return fmt.Sprintf("spec.taints[%d]", i), i >= 0
	}
	return place.Path, !isNode || place.Path != cordonPath || node.Spec.Unschedulable
}

// A LocateQuery asks where a field is written. Unread is set while the editor holds another manifest than the one that opened.
type LocateQuery struct {
	Place
	Unread bool `json:"unread"`
}

// A Location is a line of a file, of the object's own YAML, or else of the manifest. Line 0 means that the field is gone.
type Location struct {
	File string    `json:"file,omitempty"`
	Live *document `json:"live,omitempty"`
	Line int       `json:"line"`
}

// sourceOf returns the text that an object last came from, and the object in it. That is nil if there is none.
func (p *Playground) sourceOf(key kube.Key, manifestUnread bool) (*file, *manifest.Object) {
	f := &file{objects: p.origin.input.Documents}
	if name, applied := p.session.SourceOf(key); applied {
		p.readFiles()
		f = cmp.Or(p.files[name], &file{})
	} else if manifestUnread {
		return f, nil
	}
	for i, written := range slices.Backward(f.objects) {
		if kube.AnyKey(written.Value) == key {
			return f, &f.objects[i]
		}
	}
	return f, nil
}

// Locate finds a field where it was written: in the object or, for a pod, in its workload's
// template. If no text says what the cluster now says, it gives the object's own YAML.
func (p *Playground) Locate(q LocateQuery) (Location, error) {
	obj, _ := p.session.Sim().Get(q.Kind, q.Namespace, q.Name)
	if obj == nil {
		if _, written := p.sourceOf(kube.Key{Kind: q.Kind, Namespace: q.Namespace, Name: q.Name}, q.Unread); written != nil && q.Path+q.Taint == "" {
			return Location{Line: written.Position.Line}, nil // it was refused, or is of a kind that only makes others
		}
		return Location{}, nil
	}
	livePath, present := q.pathIn(obj)
	if !present {
		return Location{}, nil
	}
	live := fieldOf(obj, livePath)
	for depth, key := range p.lineage(obj.(kube.Object)) {
		f, written := p.sourceOf(key, q.Unread)
		if written == nil || depth > 0 && kube.Exported(written.Value.(kube.Object)) {
			continue
		}
		at, present := q.pathIn(written.Value)
		if _, template := kube.Template(written.Value); depth > 0 && at != "" {
			at = template + "." + at
		}
		if value := fieldOf(written.Value, at); at == "" || present && value != nil && within(value, live) {
			return Location{File: f.Name, Line: written.Locate(at).Line}, nil
		}
	}
	text, err := yaml.Marshal(obj)
	if err != nil {
		return Location{}, err
	}
	f := readFile("live.yaml", string(text))
	location := Location{Live: &document{strings.ToLower(q.Kind) + "/" + q.Name, f.Text}, Line: 1}
	if len(f.objects) > 0 {
		location.Line = f.objects[0].Locate(livePath).Line
	}
	return location, nil
}

// fieldOf returns the JSON value at a path such as "spec.containers[0].resources.requests[cpu]", or nil.
func fieldOf(obj runtime.Object, path string) (value any) {
	encoded, _ := json.Marshal(obj) // API types always encode
	_ = json.Unmarshal(encoded, &value)
	for path != "" {
		end, skip := strings.IndexAny(path+".", ".["), 0
		if path[0] == '[' { // what is in brackets may hold dots
			path, skip = path[1:], 1
			end = strings.IndexByte(path+"]", ']')
		}
		step := path[:end]
		path = strings.TrimPrefix(path[min(end+skip, len(path)):], ".")
		switch parent := value.(type) {
		case map[string]any:
			value = parent[step]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			value = parent[i]
		default:
			return nil
		}
	}
	return value
}

// within reports whether live says all that written says. It may say more: defaults, for one.
func within(written, live any) bool {
	switch w := written.(type) {
	case map[string]any:
		l, _ := live.(map[string]any)
		for key, value := range w {
			if value != nil && !within(value, l[key]) {
				return false
			}
		}
		return true
	case []any:
		l, _ := live.([]any)
		return len(w) <= len(l) && slices.EqualFunc(w, l[:len(w)], within)
	}
	return written == live
}
