package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// query serves yq and jq, for plain paths.
func query(c *call) {
	isJQ := c.Args[0] == "jq"
	raw, compact, format := c.flag("r", "raw-output"), c.flag("c", "compact-output"), c.flags.StringP("output-format", "o", "yaml", "")
	args := c.parse(0)
	if !isJQ && len(args) > 0 && (args[0] == "e" || args[0] == "eval") {
		args = args[1:]
	}
	if *format != "yaml" && *format != "json" {
		fatalf("unknown format %q; supported: yaml, json", *format)
	}
	expression := "."
	if len(args) > 0 {
		if info, err := c.FS.Stat(c.Abs(args[0])); isJQ || err != nil || info.IsDir() {
			expression, args = args[0], args[1:]
		}
	}
	steps := parsePath(expression, isJQ)
	asJSON := isJQ || *format == "json"
	show := func(node *yaml.Node) {
		switch {
		case node.Kind == yaml.ScalarNode && (!asJSON || *raw):
			c.println(node.Value)
		case asJSON:
			c.println(formatJSON(node, *compact))
		default:
			encoder := yaml.NewEncoder(c.Stdout)
			encoder.SetIndent(2)
			if err := errors.Join(encoder.Encode(node), encoder.Close()); err != nil {
				c.fail("%v", err)
			}
		}
	}
	c.each(args, func(name, text string) {
		const statusJQError = 5
		if strings.Count(text, ",")+strings.Count(text, "[") > maxPieces/2 {
			fatalf("%s has more than %d values, the limit", name, maxPieces/2)
		}
		next := yaml.NewDecoder(strings.NewReader(text)).Decode
		if isJQ {
			next = jsonDocuments(text)
		}
		for separator := ""; ; separator = "---\n" {
			var document yaml.Node
			err := next(&document)
			if errors.Is(err, io.EOF) {
				return
			}
			if err == nil {
				err = document.Decode(new(any)) // refuses cycles and excessive aliasing
			}
			if err != nil {
				c.fail("%s: %v", name, err)
				return
			}
			if !asJSON {
				c.print(separator)
			}
			if err := follow(document.Content, steps, show); err != nil {
				c.Failf("error: %v", err)
				c.status = statusJQError
			}
		}
	})
}

// jsonDocuments returns what decodes the next value of a text, which must be JSON.
func jsonDocuments(text string) func(any) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	return func(document any) error {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		return yaml.Unmarshal(value, document)
	}
}

// A pathStep maps one value to any number.
type pathStep struct {
	apply func(*yaml.Node) []*yaml.Node
	// For jq, which unlike yq minds a value's type.
	takes    []string
	refusal  string // with a place for the type
	optional bool
}

var pathToken = regexp.MustCompile(`^(?:\.([\w/-]+)|\."([^"\\]+)"|\.?\["([^"\\]+)"\]|\.?\[(-?\d+)\]|(\.?\[\])|\s*\|\s*(length|keys)\b|\s*\|\s*|\.)(\??)`)

// notAPath matches a recursive descent and the start of a new array.
var notAPath = regexp.MustCompile(`^(?:\.\.|\s*\|\s*\[)`)

// jqName is a key that jq reads without quotes. To it .a-b is a subtraction.
var jqName = regexp.MustCompile(`^(?:[A-Za-z_]\w*)?$`)

func parsePath(expression string, isJQ bool) (steps []pathStep) {
	const maxPath = 16 << 10 // which bounds the depth of follow
	if len(expression) > maxPath {
		fatalf("the path is longer than %d KiB, the limit", maxPath>>10)
	}
	for rest := "|" + strings.TrimSpace(expression); rest != ""; {
		m := pathToken.FindStringSubmatch(rest)
		if m == nil || notAPath.MatchString(rest) || isJQ && !jqName.MatchString(m[1]) {
			fatalf(`%q in %q is not supported; supported: a plain path such as .a.b[0]["c.d"], `+
				`with [], "| length" and "| keys"`, rest, expression)
		}
		rest = rest[len(m[0]):]
		var step pathStep
		switch key := m[1] + m[2] + m[3]; {
		case key != "":
			step = pathStep{takes: []string{"object", "null"}, refusal: "Cannot index %s with a string"}
			step.apply = func(n *yaml.Node) []*yaml.Node { return []*yaml.Node{member(n, key)} }
		case m[4] != "":
			index, _ := strconv.Atoi(m[4])
			step = pathStep{takes: []string{"array", "null"}, refusal: "Cannot index %s with number"}
			step.apply = func(n *yaml.Node) []*yaml.Node { return []*yaml.Node{element(n, index)} }
		case m[5] != "":
			step = pathStep{takes: []string{"object", "array"}, refusal: "Cannot iterate over %s"}
			step.apply = func(n *yaml.Node) []*yaml.Node { _, values := children(n); return values }
		case m[6] == "length":
			step = pathStep{takes: []string{"object", "array", "string", "number", "null"}, refusal: "%s has no length"}
			step.apply = func(n *yaml.Node) []*yaml.Node {
				if isJQ && typeOf(n) == "number" {
					return []*yaml.Node{scalar(n.Tag, strings.TrimPrefix(n.Value, "-"))}
				}
				return length(n)
			}
		case m[6] == "keys":
			step = pathStep{takes: []string{"object", "array"}, refusal: "%s has no keys"}
			step.apply = func(n *yaml.Node) []*yaml.Node {
				keys, _ := children(n)
				if isJQ && n.Kind == yaml.MappingNode {
					slices.SortFunc(keys, func(a, b *yaml.Node) int { return strings.Compare(a.Value, b.Value) })
				}
				return []*yaml.Node{{Kind: yaml.SequenceNode, Content: keys}}
			}
		default:
			continue
		}
		if step.optional = m[7] != ""; !isJQ {
			step.takes = nil
		}
		steps = append(steps, step)
	}
	return steps
}

// follow shows what the steps make of each node, up to the first error.
func follow(nodes []*yaml.Node, steps []pathStep, show func(*yaml.Node)) error {
	for _, node := range nodes {
		switch {
		case len(steps) == 0:
			show(node)
		case steps[0].takes == nil || slices.Contains(steps[0].takes, typeOf(node)):
			if err := follow(steps[0].apply(node), steps[1:], show); err != nil {
				return err
			}
		case !steps[0].optional:
			return fmt.Errorf(steps[0].refusal, typeOf(node))
		}
	}
	return nil
}

// typeOf names a value's type as jq does.
func typeOf(n *yaml.Node) string {
	return map[string]string{
		"!!map": "object", "!!seq": "array", "!!str": "string", "!!int": "number", "!!float": "number", "!!bool": "boolean", "!!null": "null",
	}[n.ShortTag()]
}

func scalar(tag, value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: value}
}

// children returns the keys or indexes of a node and its values, with aliases resolved.
func children(n *yaml.Node) (keys, values []*yaml.Node) {
	for i, child := range n.Content {
		if child.Alias != nil {
			child = child.Alias
		}
		switch {
		case n.Kind == yaml.SequenceNode:
			keys, values = append(keys, scalar("!!int", strconv.Itoa(i))), append(values, child)
		case i%2 == 0:
			keys = append(keys, child)
		default:
			values = append(values, child)
		}
	}
	return keys, values
}

func member(n *yaml.Node, key string) *yaml.Node {
	keys, values := children(n)
	if i := slices.IndexFunc(keys, func(k *yaml.Node) bool { return k.Value == key }); i >= 0 {
		return values[i]
	}
	return scalar("!!null", "null")
}

func element(n *yaml.Node, index int) *yaml.Node {
	if index < 0 {
		index += len(n.Content)
	}
	return member(n, strconv.Itoa(index))
}

func length(n *yaml.Node) []*yaml.Node {
	keys, _ := children(n)
	size := len(keys)
	if n.Kind == yaml.ScalarNode && n.ShortTag() != "!!null" {
		size = len([]rune(n.Value))
	}
	return []*yaml.Node{scalar("!!int", strconv.Itoa(size))}
}

// formatJSON keeps the order of keys, which decoding into a map would lose.
func formatJSON(node *yaml.Node, compact bool) string {
	var flat, out bytes.Buffer
	encoder := json.NewEncoder(&flat)
	encoder.SetEscapeHTML(false)
	var write func(*yaml.Node)
	write = func(n *yaml.Node) {
		if n.Kind == yaml.ScalarNode {
			var value any
			if n.ShortTag() == "!!timestamp" || n.Decode(&value) != nil || encoder.Encode(value) != nil {
				_ = encoder.Encode(n.Value) // a string always encodes
			}
			return
		}
		brackets := "[]"
		if n.Kind == yaml.MappingNode {
			brackets = "{}"
		}
		flat.WriteByte(brackets[0])
		keys, values := children(n)
		for i, value := range values {
			if i > 0 {
				flat.WriteByte(',')
			}
			if n.Kind == yaml.MappingNode {
				write(scalar("!!str", keys[i].Value))
				flat.WriteByte(':')
			}
			write(value)
		}
		flat.WriteByte(brackets[1])
	}
	write(node)
	// Neither can fail on what write produced.
	if compact {
		_ = json.Compact(&out, flat.Bytes())
	} else {
		_ = json.Indent(&out, flat.Bytes(), "", "  ")
	}
	return strings.TrimSpace(out.String())
}
