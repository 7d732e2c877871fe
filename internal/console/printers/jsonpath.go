package printers

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/util/jsonpath"
)

// A Path is a JSONPath template. It is parsed by client-go but evaluated here, because
// client-go visits a map's values in random order and has no bound on its work.
type Path struct {
	text  string
	nodes []jsonpath.Node
}

// ParsePath parses a template such as "{.metadata.name}{'\n'}".
func ParsePath(template string) (*Path, error) {
	const maxTemplate = 64 << 10 // the parser recurses once per token
	if len(template) > maxTemplate {
		return nil, fmt.Errorf("the template is longer than %d KiB, the limit", maxTemplate>>10)
	}
	parser, err := jsonpath.Parse("", template)
	if err != nil {
		return nil, err
	}
	return &Path{template, parser.Root.Nodes}, nil
}

var relaxedPath = regexp.MustCompile(`^\{\.?([^{}]+)\}$|^\.?([^{}]+)$`)

// ParseField parses a single path, whose braces and leading dot may be left out.
func ParseField(field string) (*Path, error) {
	m := relaxedPath.FindStringSubmatch(field)
	if m == nil {
		return nil, errors.New("unexpected path string, expected a 'name1.name2' or '.name1.name2' or '{name1.name2}' or '{.name1.name2}'")
	}
	return ParsePath("{." + m[1] + m[2] + "}")
}

// Find returns every value that the path selects in data. A missing key selects nothing.
func (p *Path) Find(data any) ([]any, error) {
	var e evaluation
	e.sequence(p.nodes, data)
	return slices.Concat(e.results...), e.err
}

// Format returns the template's text for data.
func (p *Path) Format(data any) (string, error) {
	var e evaluation
	if e.sequence(p.nodes, data); e.err != nil {
		return "", e.err
	}
	const maxOutput = 256 << 20
	var out strings.Builder
	for _, values := range e.results {
		for i, value := range values {
			if i > 0 {
				out.WriteByte(' ')
			}
			switch value.(type) {
			case map[string]any, []any, nil:
				text, _ := json.Marshal(value) // it was decoded from JSON
				out.Write(text)
			default:
				fmt.Fprint(&out, value)
			}
			if out.Len() > maxOutput {
				return "", fmt.Errorf("the output is larger than %d MiB, the limit", maxOutput>>20)
			}
		}
	}
	return out.String(), nil
}

// An evaluation stops at its first error.
type evaluation struct {
	results [][]any // one list per {…} or text, in order
	visited int
	err     error
}

// failf records an error, and returns what a step that failed has found.
func (e *evaluation) failf(format string, args ...any) []any {
	e.err = cmp.Or(e.err, fmt.Errorf(format, args...))
	return nil
}

func keyword(node jsonpath.Node) (name string, rest []jsonpath.Node) {
	if list, ok := node.(*jsonpath.ListNode); ok && len(list.Nodes) > 0 {
		if identifier, ok := list.Nodes[0].(*jsonpath.IdentifierNode); ok {
			return identifier.Name, list.Nodes[1:]
		}
	}
	return "", []jsonpath.Node{node}
}

func (e *evaluation) sequence(nodes []jsonpath.Node, data any) {
	for i := 0; i < len(nodes) && e.err == nil; i++ {
		switch name, path := keyword(nodes[i]); name {
		case "":
			if values := e.follow(path, []any{data}); e.err == nil {
				e.results = append(e.results, values)
			}
		case "range":
			body := rangeBody(nodes[i+1:])
			for _, value := range e.follow(path, []any{data}) {
				e.sequence(body, value)
			}
			i += len(body) + 1
		case "end":
			e.failf("not in range, nothing to end")
		default:
			e.failf("unrecognized identifier %v", name)
		}
	}
}

// rangeBody returns the nodes before the end that closes an open range.
func rangeBody(nodes []jsonpath.Node) []jsonpath.Node {
	depth := 0
	for i, node := range nodes {
		switch name, _ := keyword(node); name {
		case "range":
			depth++
		case "end":
			if depth--; depth < 0 {
				return nodes[:i]
			}
		}
	}
	return nodes
}

func (e *evaluation) follow(path []jsonpath.Node, values []any) []any {
	const maxVisits = 20_000_000
	for _, node := range path {
		var next []any
		if union, ok := node.(*jsonpath.UnionNode); ok {
			for _, choice := range union.Nodes { // each over all the values, not the other way round
				next = append(next, e.follow(choice.Nodes, values)...)
			}
		} else {
			for i := 0; i < len(values) && e.err == nil; i++ {
				found := e.step(node, values[i])
				if e.visited += 1 + len(found); e.visited > maxVisits {
					return e.failf("the path visits more than %d values, the limit", maxVisits)
				}
				next = append(next, found...)
			}
		}
		if values = next; e.err != nil {
			return nil
		}
	}
	return values
}

func (e *evaluation) step(node jsonpath.Node, value any) []any {
	switch node := node.(type) {
	case *jsonpath.ListNode:
		return e.follow(node.Nodes, []any{value})
	case *jsonpath.TextNode:
		return []any{node.Text}
	case *jsonpath.IntNode:
		return []any{int64(node.Value)}
	case *jsonpath.FloatNode:
		return []any{node.Value}
	case *jsonpath.BoolNode:
		return []any{node.Value}
	case *jsonpath.FieldNode:
		object, _ := value.(map[string]any)
		if member, ok := object[node.Value]; ok {
			return []any{member}
		}
		return nil
	case *jsonpath.WildcardNode:
		return children(value)
	case *jsonpath.RecursiveNode:
		return descendants(nil, value)
	case *jsonpath.ArrayNode:
		return e.slice(value, node.Params)
	case *jsonpath.FilterNode:
		return e.filter(node, value)
	case *jsonpath.IdentifierNode:
		return e.failf("unrecognized identifier %v", node.Name)
	}
	return e.failf("unexpected Node %v", node)
}

func children(value any) []any {
	list, _ := value.([]any)
	object, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		list = append(list, object[key])
	}
	return list
}

// descendants appends value and all below it that have children.
func descendants(found []any, value any) []any {
	below := children(value)
	if len(below) > 0 {
		found = append(found, value)
	}
	for _, child := range below {
		found = descendants(found, child)
	}
	return found
}

func (e *evaluation) slice(value any, params [3]jsonpath.ParamsEntry) (found []any) {
	list, ok := value.([]any)
	if value == nil {
		return nil
	} else if !ok {
		return e.failf("%T is not array or slice", value)
	}
	start, end, step := 0, len(list), 1
	if p := params[0]; p.Known {
		if start = p.Value; start < 0 {
			start += len(list)
		}
	}
	if p := params[1]; p.Known {
		if end = p.Value; end < 0 || end == 0 && p.Derived {
			end += len(list)
		}
	}
	if params[2].Known {
		step = params[2].Value
	}
	switch {
	case start == end:
		return nil
	case start < 0 || start >= len(list):
		return e.failf("array index out of bounds: index %d, length %d", start, len(list))
	case end < 0 || end > len(list):
		return e.failf("array index out of bounds: index %d, length %d", end-1, len(list))
	case start > end:
		return e.failf("starting index %d is greater than ending index %d", start, end)
	case step <= 0:
		return e.failf("step must be > 0")
	}
	for i := start; i < end; i += min(step, end) {
		found = append(found, list[i])
	}
	return found
}

func (e *evaluation) filter(node *jsonpath.FilterNode, value any) (found []any) {
	list, ok := value.([]any)
	if !ok {
		return e.failf("%v is not array or slice and cannot be filtered", value)
	}
	for _, element := range list {
		left := e.step(node.Left, element)
		if node.Operator == "exists" {
			if e.err = nil; len(left) > 0 { // what cannot be followed does not exist
				found = append(found, element)
			}
			continue
		}
		right := e.step(node.Right, element)
		if e.err != nil {
			return nil
		}
		if len(left) == 0 || len(right) == 0 {
			continue
		}
		if len(left) > 1 || len(right) > 1 {
			return e.failf("can only compare one element at a time")
		}
		order, ok := compareScalars(left[0], right[0])
		if !ok {
			return e.failf("incompatible types for comparison")
		}
		pass, ok := map[string]bool{
			"<": order < 0, "<=": order <= 0, "==": order == 0, "!=": order != 0, ">=": order >= 0, ">": order > 0,
		}[node.Operator]
		if !ok {
			return e.failf("unrecognized filter operator %s", node.Operator)
		}
		if pass {
			found = append(found, element)
		}
	}
	return found
}

func compareScalars(a, b any) (order int, ok bool) {
	switch a := a.(type) {
	case string:
		return compareAs(a, b)
	case int64:
		return compareAs(a, b)
	case float64:
		return compareAs(a, b)
	case bool:
		_, ok := b.(bool)
		return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)), ok
	}
	return 0, false
}

func compareAs[T cmp.Ordered](a T, b any) (int, bool) {
	other, ok := b.(T)
	return cmp.Compare(a, other), ok
}
