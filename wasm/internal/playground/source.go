package playground

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/config"
	"github.com/podfit/podfit/schedule/manifest"
)

// A file is one of the session's, and what reading it as manifests gave.
type file struct {
	document
	Problems []manifest.Problem `json:"problems,omitempty"`
	Warnings []manifest.Problem `json:"warnings,omitempty"`

	objects []manifest.Object
}

const mostFiles = 50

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

// A Place is a field of an object in the cluster, or with no path the object itself.
type Place struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Path      string `json:"path"`
}

// A Location is a line of a file, of the object's own YAML, or else of the manifest.
type Location struct {
	File string    `json:"file,omitempty"`
	Live *document `json:"live,omitempty"`
	Line int       `json:"line"`
}

// Locate finds a field where it was written: in the object or, for a pod, in its workload's
// template. If no text says what the cluster now says, it gives the object's own YAML.
func (p *Playground) Locate(place Place) (Location, error) {
	obj, err := p.session.Sim().Get(place.Kind, place.Namespace, place.Name)
	if err != nil {
		return Location{}, err
	}
	lineage, live := p.lineage(obj.(kube.Object)), fieldOf(obj, place.Path)
	for _, f := range append(p.readFiles(), &file{objects: p.origin.input.Documents}) {
		for _, written := range slices.Backward(f.objects) {
			depth := slices.Index(lineage, kube.KeyOf(written.Value))
			if depth < 0 || depth > 0 && kube.Exported(written.Value.(kube.Object)) {
				continue
			}
			at := place.Path
			if _, template := kube.Template(written.Value); depth > 0 && at != "" {
				at = template + "." + at
			}
			if value := fieldOf(written.Value, at); at == "" || value != nil && within(value, live) {
				return Location{File: f.Name, Line: written.Locate(at).Line}, nil
			}
		}
	}
	text, err := yaml.Marshal(obj)
	if err != nil {
		return Location{}, err
	}
	f := readFile("live.yaml", string(text))
	location := Location{Live: &document{strings.ToLower(place.Kind) + "/" + place.Name, f.Text}, Line: 1}
	if len(f.objects) > 0 {
		location.Line = f.objects[0].Locate(place.Path).Line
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

// Export returns the cluster as YAML that podfit reads as a dump.
func (p *Playground) Export(struct{}) (string, error) {
	objects := p.session.Objects()
	for _, written := range p.origin.input.Objects() {
		if _, ok := written.(*config.Configuration); ok {
			objects = append(objects, written)
		}
	}
	var all strings.Builder
	for _, obj := range objects {
		text, err := yaml.Marshal(obj)
		if err != nil {
			return "", fmt.Errorf("%v: %w", kube.KeyOf(obj), err)
		}
		all.WriteString("---\n")
		all.Write(text)
	}
	return all.String(), nil
}
