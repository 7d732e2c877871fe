package advise

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/podfit/podfit/schedule/manifest"
)

// An Acceptance is a finding that a team lives with.
type Acceptance struct {
	// ID is the finding's, and Reason says why. An Acceptance without a reason accepts nothing.
	ID, Reason string
	// Source is where it was written.
	Source manifest.Position
}

// ReadAcceptances reads a YAML list of entries, each with an id and a reason. name stands in positions.
// The error is a [manifest.Problems] that lists every fault.
func ReadAcceptances(name string, text []byte) ([]Acceptance, error) {
	r := acceptanceReader{name: name, lines: map[string]int{}}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			r.notYAML(err)
			break
		}
		if list := document.Content[0]; list.Kind == yaml.SequenceNode {
			for _, entry := range list.Content {
				r.entry(entry)
			}
		} else if list.ShortTag() != "!!null" {
			r.fail(list, `accepted findings are a list, in which each entry starts with "- id:" and has a "reason:"`)
		}
	}
	if len(r.problems) > 0 {
		return nil, r.problems
	}
	return r.entries, nil
}

type acceptanceReader struct {
	name     string
	entries  []Acceptance
	problems manifest.Problems
	// lines says where each ID was first seen.
	lines map[string]int
}

func (r *acceptanceReader) position(n *yaml.Node) manifest.Position {
	return manifest.Position{File: r.name, Line: n.Line, Column: n.Column}
}

func (r *acceptanceReader) fail(n *yaml.Node, format string, args ...any) {
	r.problems = append(r.problems, manifest.Problem{Position: r.position(n), Message: fmt.Sprintf(format, args...)})
}

// yamlError takes apart the parser's error, which has its line only in its text.
var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

func (r *acceptanceReader) notYAML(err error) {
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // 0 if there is none
	r.fail(&yaml.Node{Line: line}, "not valid YAML: %s", parts[2])
}

func (r *acceptanceReader) entry(n *yaml.Node) {
	if n.Kind != yaml.MappingNode {
		r.fail(n, `an entry needs an "id:" and a "reason:"`)
		return
	}
	fields, faults := map[string]string{}, len(r.problems)
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		if value.Alias != nil { // one reason for several entries
			value = value.Alias
		}
		switch _, repeated := fields[key.Value]; {
		case key.Value != "id" && key.Value != "reason":
			r.fail(key, "unknown field %q: an entry has an id and a reason", key.Value)
		case repeated:
			r.fail(key, `the entry has a second %s: start the next entry with "- "`, key.Value)
		case value.Kind != yaml.ScalarNode:
			r.fail(key, "the %s must be text", key.Value)
		case value.ShortTag() != "!!null":
			fields[key.Value] = strings.TrimSpace(value.Value)
		}
	}
	switch id := fields["id"]; {
	case len(r.problems) > faults:
	case id == "":
		r.fail(n, "the entry has no id")
	case fields["reason"] == "":
		r.fail(n, "%s has no reason: say why it is accepted", id)
	case r.lines[id] > 0:
		r.fail(n, "%s is already accepted at line %d", id, r.lines[id])
	default:
		r.lines[id], r.entries = n.Line, append(r.entries, Acceptance{id, fields["reason"], r.position(n)})
	}
}

// WriteAcceptances writes an entry for each finding that fails the gate, to add to the file that [ReadAcceptances] reads.
// The reasons are empty, so the file is refused until someone has given them.
func (r *Report) WriteAcceptances(w io.Writer) error {
	var out bytes.Buffer
	for _, f := range r.Findings {
		if !r.fails(f) || f.Cause == causeUnmatched {
			continue
		}
		id := f.ID
		if !plainID.MatchString(id) {
			id = strconv.Quote(id) // YAML has all of Go's escapes
		}
		// The empty line also parts it from a file that does not end in a newline.
		fmt.Fprintf(&out, "\n# %s\n- id: %s\n  reason: \"\"\n", clip(f.headline(), 200), id)
	}
	_, err := out.WriteTo(w)
	return err
}

var plainID = regexp.MustCompile(`^[a-z][\w./-]*$`)

// accept gives the findings their reasons, and lets pass the cases that only accepted findings fail.
func (r *Result) accept(reasons map[string]string) {
	excused := false
	for i := range r.Findings {
		f := &r.Findings[i]
		f.Accepted = reasons[f.ID]
		excused = excused || f.Accepted != "" && f.Severity == SeverityError
	}
	if excused {
		r.refail()
	}
}

// causeUnmatched is that of an entry that accepts nothing.
const causeUnmatched = "unmatched-entry"

// unmatched returns a warning for each entry whose finding was looked for, and not found.
func (g Gate) unmatched(findings []Finding, a *Advisor) (warnings []Finding) {
	if len(g.Accepted) == 0 || g.Seed != 0 { // one draw need not show what the others do
		return nil
	}
	found, selected := map[string]bool{}, map[string]bool{}
	for _, f := range findings {
		found[f.ID] = true
	}
	for _, pod := range a.pods() {
		if g.covers(pod.Namespace, pod.Labels) {
			selected[idOf("", "", a.nameOf(a.ownerOf(pod)))] = true
		}
	}
	for _, entry := range g.Accepted {
		check, cause, namespace, workload := partsOfID(entry.ID)
		switch {
		case found[entry.ID]:
		case (len(g.Only) > 0 || check == Upgrade) && !slices.Contains(g.Only, check):
		case g.Namespace != "" && namespace != g.Namespace:
		case g.Selector != nil && !g.Selector.Empty() && !selected[workload]:
		case cause == causeAvailability && g.MinAvailable == nil:
		default:
			warnings = append(warnings, Finding{
				ID: causeUnmatched + "/" + entry.ID, Severity: SeverityWarning, Cause: causeUnmatched, Source: entry.Source,
				Summary: "No finding has the id " + entry.ID + ": remove its entry",
			})
		}
	}
	return warnings
}

// partsOfID undoes [idOf], as far as id has those parts. The workload stays as it is in an ID.
func partsOfID(id string) (check Check, cause, namespace, workload string) {
	if first, rest, _ := strings.Cut(id, "/"); slices.Contains(allChecks(), Check(first)) {
		check, id = Check(first), rest
	}
	cause, workload, _ = strings.Cut(id, "/")
	if parts := strings.Split(workload, "/"); len(parts) > 2 {
		namespace, workload = parts[1], strings.Join(parts[:3], "/")
	}
	return check, cause, namespace, workload
}
