package tools

import (
	"bytes"
	"encoding/json"
	"errors"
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
	steps := parsePath(expression)
	asJSON := isJQ || *format == "json"
	c.each(args, func(name, text string) {
		decoder := yaml.NewDecoder(strings.NewReader(text))
		for separator := ""; ; separator = "---\n" {
			var document yaml.Node
			err := decoder.Decode(&document)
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
			for _, node := range follow(document.Content, steps) {
				if node.Kind == yaml.ScalarNode && (!asJSON || *raw) {
					c.println(node.Value)
				} else if asJSON {
					c.println(formatJSON(node, *compact))
				} else {
					encoder := yaml.NewEncoder(c.Stdout)
					encoder.SetIndent(2)
					if err := errors.Join(encoder.Encode(node), encoder.Close()); err != nil {
						c.fail("%v", err)
					}
				}
			}
		}
	})
}

// A pathStep maps one value to any number.
type pathStep func(*yaml.Node) []*yaml.Node

var pathToken = regexp.MustCompile(`^(?:\.([\w/-]+)|\."([^"]*)"|\.?\["([^"]*)"\]|\.?\[(-?\d+)\]|(\.?\[\])|\s*\|\s*(length|keys)\b|\s*\|\s*|\.)\??`)

func parsePath(expression string) (steps []pathStep) {
	for rest := "|" + strings.TrimSpace(expression); rest != ""; {
		m := pathToken.FindStringSubmatch(rest)
		if m == nil {
			fatalf(`cannot read %q in %q; supported: a plain path such as .a.b[0]["c.d"], `+
				`with [], "| length" and "| keys"`, rest, expression)
		}
		rest = rest[len(m[0]):]
		switch key := m[1] + m[2] + m[3]; {
		case key != "":
			steps = append(steps, func(n *yaml.Node) []*yaml.Node { return []*yaml.Node{member(n, key)} })
		case m[4] != "":
			index, _ := strconv.Atoi(m[4])
			steps = append(steps, func(n *yaml.Node) []*yaml.Node { return []*yaml.Node{element(n, index)} })
		case m[5] != "":
			steps = append(steps, func(n *yaml.Node) []*yaml.Node { _, values := children(n); return values })
		case m[6] == "length":
			steps = append(steps, length)
		case m[6] == "keys":
			steps = append(steps, func(n *yaml.Node) []*yaml.Node {
				keys, _ := children(n)
				return []*yaml.Node{{Kind: yaml.SequenceNode, Content: keys}}
			})
		}
	}
	return steps
}

func follow(nodes []*yaml.Node, steps []pathStep) []*yaml.Node {
	for _, step := range steps {
		var next []*yaml.Node
		for _, node := range nodes {
			next = append(next, step(node)...)
		}
		nodes = next
	}
	return nodes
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
