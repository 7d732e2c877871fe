package playground

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// sayers has, for each function that hands formats to words.Say, the positions of those among its arguments.
var sayers = map[string][]int{"Say": {0}, "say": {0}, "podStep": {3}, "warn": {2}, "blame": {2}, "podsThat": {1, 2}}

// sentences returns the formats that the engine says, and all its other strings.
func sentences(t *testing.T) (said, all map[string]bool) {
	said, all = map[string]bool{}, map[string]bool{}
	literal := func(node ast.Node) (text string) {
		if lit, ok := node.(*ast.BasicLit); ok && lit.Kind == token.STRING {
			text, _ = strconv.Unquote(lit.Value)
		}
		return text
	}
	for _, root := range []string{"../../../schedule", "../../../internal/kube", ".."} {
		err := filepath.WalkDir(root, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
				return err
			}
			ast.Inspect(must(parser.ParseFile(token.NewFileSet(), name, nil, 0)), func(node ast.Node) bool {
				all[literal(node)] = true
				call, ok := node.(*ast.CallExpr)
				if !ok {
					return true
				}
				function, _ := call.Fun.(*ast.Ident)
				if method, ok := call.Fun.(*ast.SelectorExpr); ok {
					function = method.Sel
				}
				if function == nil || function.Name == "warn" && !strings.Contains(name, "advise") {
					return true
				}
				for _, i := range sayers[function.Name] {
					said[literal(call.Args[min(i, len(call.Args)-1)])] = true
				}
				if function.Name == "Count" && len(call.Args) == 2 {
					all["%d "+literal(call.Args[1])], all["%d "+literal(call.Args[1])+"s"] = true, true
				}
				return true
			})
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return said, all
}

var verb = regexp.MustCompile(`%[+]?[a-z]`)

func TestEverySentenceHasItsSpanish(t *testing.T) {
	said, all := sentences(t)
	table := spanish()
	for _, format := range slices.Sorted(maps.Keys(said)) {
		if table[format] == "" && regexp.MustCompile(`[a-z]{2}`).MatchString(verb.ReplaceAllString(format, "")) {
			t.Errorf("es.tsv lacks %q", format)
		}
	}
	for english, translation := range table {
		if !all[english] {
			t.Errorf("nothing says %q", english)
		}
		if !slices.Equal(verb.FindAllString(english, -1), verb.FindAllString(translation, -1)) {
			t.Errorf("%q and %q take different values", english, translation)
		}
	}
}
