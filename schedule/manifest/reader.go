package manifest

import (
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/podfit/podfit/internal/kube"
)

// A Reader reads manifests. The zero Reader keeps objects exactly as written.
// A Reader is safe for concurrent use.
type Reader struct {
	// Namespace is given to namespaced objects that name none, as kubectl's --namespace is.
	Namespace string

	// Trim saves most of the memory and time that a large dump takes. Objects
	// exported from a cluster lose their managedFields, unless those record a
	// server-side apply that a manifest may follow. Exported pods that are
	// bound to a node also lose what cannot bear on placement or eviction (commands,
	// environment, mounts, probes, container states, long annotations, configuration
	// volumes) and the positions of their fields, and share equal maps and slices,
	// so they must be copied before they are changed.
	Trim bool

	// Custom also gives what package load needs to know the pods that a chart really makes: tables of operators and,
	// as *unstructured.Unstructured without a status, custom resources, their definitions, autoscalers and
	// admission policies. Those still count among [File.Skipped].
	Custom bool
}

// Read reads all of in, and uses name in positions. If the input is bad, the
// error is a [Problems], and the File holds the objects that could be read.
func (r Reader) Read(name string, in io.Reader) (*File, error) {
	file := &File{Skipped: map[string]int{}}
	decoded, err := asUTF8(in)
	if err != nil {
		return file, Problems{fileProblem(name, err)}
	}
	results, stopped := r.decodeAll(decoded)
	var problems Problems
	w := worker{Reader: r}
	for _, res := range results {
		if p := res.deferred; p != nil {
			*res = result{list: p.list}
			w.decodePiece(p, res, true)
		}
		if len(res.anchors) > 0 && res.list != nil {
			maps.Copy(res.list.anchors, res.anchors)
		}
		file.Objects = append(file.Objects, res.objects...)
		file.Warnings = append(file.Warnings, res.warnings...)
		problems = append(problems, res.errors...)
		for _, kind := range res.skipped {
			file.Skipped[kind]++
		}
	}
	if len(problems) > maxErrors {
		problems, stopped = problems[:maxErrors], &Problem{Message: tooManyErrors}
	}
	if stopped != nil {
		problems = append(problems, *stopped)
	}
	for i := range file.Objects {
		file.Objects[i].Position.File = name
	}
	file.Warnings = append(file.Warnings, repeatedObjects(file.Objects)...)
	for _, ps := range [][]Problem{file.Warnings, problems} {
		for i := range ps {
			ps[i].File = name
		}
	}
	if len(problems) > 0 {
		return file, slices.Clip(problems)
	}
	return file, nil
}

var tooManyErrors = fmt.Sprintf("reading stopped after %d errors", maxErrors)

// A result is what one piece held.
type result struct {
	objects          []Object
	errors, warnings []Problem
	skipped          []string // kinds

	list    *list
	anchors anchors
	// deferred is a batch that needs what other pieces hold: an anchor, or the kind of its list.
	deferred *piece
}

// decodeAll splits in and decodes the pieces on every processor. The results are in input order.
func (r Reader) decodeAll(in io.Reader) ([]*result, *Problem) {
	type job struct {
		*piece
		*result
	}
	var (
		results         []*result
		workers         sync.WaitGroup
		objects, faults atomic.Int64
		processors      = runtime.GOMAXPROCS(0)
		jobs            = make(chan job, 16*processors)
	)
	work := func() {
		w := worker{Reader: r}
		for j := range jobs {
			w.decodePiece(j.piece, j.result, false)
			objects.Add(int64(len(j.objects) + len(j.skipped)))
			faults.Add(int64(len(j.errors)))
		}
	}
	s := splitter{in: in}
	s.emit = func(p *piece) {
		switch {
		case objects.Load() > maxObjects:
			s.fail(fmt.Sprintf("the input has more than the limit of %d objects", maxObjects))
		case faults.Load() > maxErrors:
			s.fail(tooManyErrors)
		default:
			if len(results) < processors {
				workers.Go(work)
			}
			results = append(results, &result{list: p.list})
			jobs <- job{p, results[len(results)-1]}
		}
	}
	stopped := s.run()
	close(jobs)
	workers.Wait()
	if s.release.line > 0 {
		s.release.warn(results)
	}
	return results, stopped
}

// repeatedObjects warns where a person wrote two objects of one name into one file, which is seldom meant.
func repeatedObjects(objects []Object) (warnings []Problem) {
	lines := map[kube.Key]int{}
	for _, o := range objects {
		key := kube.KeyOf(o.Value)
		if key.Name == "" || kube.Exported(o.Value.(kube.Object)) {
			continue
		}
		if line, ok := lines[key]; ok {
			message := fmt.Sprintf("replaces the %s of the same name on line %d", key.Kind, line)
			warnings = append(warnings, Problem{Position: o.Position, Object: key.String(), Message: message})
		}
		lines[key] = o.Position.Line
	}
	return warnings
}
