package manifest

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// anchors are YAML nodes by the name of their anchor.
type anchors map[string]*yaml.Node

// parseYAML parses p with the general parser, whose aliases may also name the
// earlier anchors. It returns the anchors that p defines.
func (t *tree) parseYAML(p *piece, earlier anchors) (anchors, *Problem) {
	data, firstLine := bytes.ToValidUTF8(p.data, []byte("\uFFFD")), p.line
	borrowed := borrowedAnchors(data, earlier)
	if len(borrowed) > 0 {
		// The parser knows only anchors that it has seen, so show it an item of stand-ins.
		indent := data[:len(data)-len(bytes.TrimLeft(data, " "))]
		data = fmt.Appendf(nil, "%s- [&%s 0]\n%s", indent, strings.Join(borrowed, " 0, &"), data)
		firstLine--
	}
	root, err := parseNode(data)
	if err != nil {
		t.unknownAnchor = isUnknownAnchor(err)
		return nil, syntaxProblem(data, firstLine, err)
	}
	t.reset(nil)
	if root == nil {
		t.add(null, p.line, 1, 0, 0)
		return nil, nil
	}
	defined := anchors{}
	defined.collect(root, firstLine-1)
	for i, name := range borrowed {
		standIn := root.Content[0].Content[i]
		*standIn = *earlier[name]
	}
	if len(borrowed) > 0 {
		root.Content = root.Content[1:]
	}
	c := converter{tree: t, budget: aliasBudget(len(data))}
	c.value(root, 0)
	return defined, c.problem
}

// parseNode returns the one document in data, or nil if there is none.
func parseNode(data []byte) (*yaml.Node, error) {
	var document, extra yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// The parser stops at the end of the first value, and text after it must not vanish.
	if err := decoder.Decode(&extra); !errors.Is(err, io.EOF) {
		return nil, errTrailing
	}
	return document.Content[0], nil
}

var errTrailing = errors.New(`text after the end of the document: check its indentation, or put "---" before it`)

var aliasSyntax = regexp.MustCompile(`\*[\w-]+`)

// borrowedAnchors lists the earlier anchors that data may refer to.
func borrowedAnchors(data []byte, earlier anchors) (names []string) {
	if len(earlier) == 0 {
		return nil
	}
	for _, alias := range aliasSyntax.FindAll(data, -1) {
		if name := string(alias[1:]); earlier[name] != nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// collect notes the anchors in and below n, and moves their lines down by shift.
func (a anchors) collect(n *yaml.Node, shift int) {
	n.Line += shift
	if n.Anchor != "" {
		a[n.Anchor] = n
	}
	for _, child := range n.Content {
		a.collect(child, shift)
	}
}

// A converter copies YAML nodes into a tree, expanding aliases and merge keys.
type converter struct {
	*tree
	budget  int        // what aliases may still expand to
	alias   *yaml.Node // the outermost alias being expanded
	problem *Problem
}

func (c *converter) fail(n *yaml.Node, message string) {
	if c.problem == nil {
		c.problem = problemAt(n.Line, n.Column, message)
	}
}

// visit calls f with n, or with what n is an alias of, within the limits.
func (c *converter) visit(n *yaml.Node, depth int, f func(*yaml.Node)) {
	if n.Kind == yaml.AliasNode {
		if c.alias == nil {
			c.alias = n
			defer func() { c.alias = nil }()
		}
		n = n.Alias
	}
	if c.alias != nil {
		c.budget -= 1 + len(n.Value)/32
	}
	switch {
	case c.problem != nil:
	case c.budget < 0:
		c.fail(c.alias, "aliases expand beyond the limit of 100 values for each byte written")
	case depth > maxDepth && c.alias != nil:
		c.fail(c.alias, fmt.Sprintf("alias *%s contains itself, or is %s", c.alias.Value, tooDeep))
	case depth > maxDepth:
		c.fail(n, tooDeep)
	default:
		f(n)
	}
}

func (c *converter) value(n *yaml.Node, depth int) {
	c.visit(n, depth, func(n *yaml.Node) {
		switch n.Kind {
		case yaml.SequenceNode:
			v := c.add(sequence, n.Line, n.Column, 0, 0)
			for _, item := range n.Content {
				c.value(item, depth+1)
			}
			c.close(v)
		case yaml.MappingNode:
			c.mapping(n, depth)
		default:
			s, value := c.scalar(n)
			c.addScalar(n, s, value)
		}
	})
}

func (c *converter) addScalar(n *yaml.Node, s shape, value string) {
	c.add(s, n.Line, n.Column, len(c.text), len(c.text)+len(value))
	c.text = append(c.text, value...)
}

func (c *converter) scalar(n *yaml.Node) (shape, string) {
	tagged := n.Style&yaml.TaggedStyle != 0
	switch {
	case tagged && n.Tag == "!!binary":
		decoded, err := base64.StdEncoding.DecodeString(n.Value)
		if err != nil {
			c.fail(n, "a !!binary value is not base64")
		}
		return text, string(decoded)
	case n.Style == 0, tagged && slices.Contains([]string{"!!int", "!!float", "!!bool", "!!null"}, n.Tag):
		return plainShape([]byte(n.Value)), n.Value
	}
	return text, n.Value
}

// An entry is a key and value of a mapping, its own or merged into it.
type entry struct {
	name       string
	key, value *yaml.Node
	alias      *yaml.Node // through which it was reached
	merged     bool
}

func (c *converter) mapping(n *yaml.Node, depth int) {
	entries := c.appendEntries(nil, n, depth, false)
	last := map[string]int{}
	if slices.ContainsFunc(entries, func(e entry) bool { return e.merged }) {
		for i, e := range entries {
			last[e.name] = i
		}
	}
	v, outer := c.add(mapping, n.Line, n.Column, 0, 0), c.alias
	for i, e := range entries {
		// A key written twice stays, to be warned of. Overriding through a merge is intended.
		if j, ok := last[e.name]; ok && j != i && (e.merged || entries[j].merged) {
			continue
		}
		c.alias = e.alias
		c.addScalar(e.key, text, e.name)
		c.value(e.value, depth+1)
	}
	c.alias = outer
	c.close(v)
}

// appendEntries lists the entries of n so that later ones win. As in kubectl, a
// merge key overrides what stands before it, and the first of its mappings wins.
func (c *converter) appendEntries(entries []entry, n *yaml.Node, depth int, merged bool) []entry {
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		if key.Tag != "!!merge" {
			c.visit(key, depth, func(key *yaml.Node) {
				entries = append(entries, entry{name: c.keyName(key), key: key, value: value, merged: merged})
			})
			if c.problem == nil {
				entries[len(entries)-1].alias = c.alias
			}
			continue
		}
		sources := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			sources = value.Content
		}
		for _, source := range slices.Backward(sources) {
			c.visit(source, depth+1, func(m *yaml.Node) {
				if m.Kind != yaml.MappingNode {
					c.fail(source, "the merge key << takes a mapping or a list of mappings")
					return
				}
				entries = c.appendEntries(entries, m, depth+1, true)
			})
		}
	}
	return entries
}

// keyName returns the string that kubectl makes of a key.
func (c *converter) keyName(key *yaml.Node) string {
	if key.Kind == yaml.MappingNode && key.Style == yaml.FlowStyle {
		c.fail(key, templateHint)
		return ""
	}
	s, name := c.scalar(key)
	switch {
	case key.Kind != yaml.ScalarNode || s == null:
		c.fail(key, "a key must be a string")
	case s == boolean:
		return canonicalBool([]byte(name))
	case s == number:
		return canonicalNumber(name)
	}
	return name
}
