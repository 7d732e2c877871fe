package load

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/pools"
	"github.com/podfit/podfit/schedule/manifest"
)

// The limits of a table of instance types.
const (
	mostTableBytes = 16 << 20
	mostTypes      = 5000
)

var neededColumns = []string{"name", "cpu", "memory", "price"}

// An instanceType is one row of the user's table.
type instanceType struct {
	pools.Offer
	// like has its labels, room, zones and devices.
	like *pool
}

// A row is a line of the table, as pairs of a column's name and a cell.
type row struct {
	line  int
	cells [][2]string
}

// readTypes reads a table: in YAML if its name says so, and else in CSV.
func (r *Result) readTypes(source Source) (types []instanceType, problems manifest.Problems) {
	at := func(line int, err error) manifest.Problems {
		return manifest.Problems{{Position: manifest.Position{File: source.Name, Line: line}, Message: err.Error()}}
	}
	text, err := tableText(source)
	if err != nil {
		return nil, source.problems(err)
	}
	parse := csvRows
	if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(source.Name))) {
		parse = yamlRows
	}
	rows, line, err := parse(text)
	switch {
	case err != nil:
		return nil, at(line, err)
	case len(rows) == 0 || len(rows) > mostTypes:
		return nil, at(0, fmt.Errorf("a table has from 1 to %d instance types, and this has %d", mostTypes, len(rows)))
	}
	ignored, lines := map[string]bool{}, map[[2]string]int{}
	for _, row := range rows {
		t, err := row.instanceType(ignored)
		if first, twice := lines[[2]string{t.Type, t.Capacity}]; err == nil && twice {
			err = fmt.Errorf("%s is on line %d too", t.Type, first)
		}
		if err != nil {
			problems = append(problems, at(row.line, err)...)
			continue
		}
		types, lines[[2]string{t.Type, t.Capacity}] = append(types, t), row.line
	}
	if len(ignored) > 0 {
		r.warn(source.Name + ": these columns are not read: " + words.Some(slices.Sorted(maps.Keys(ignored)), 10))
	}
	return types, problems
}

func tableText(source Source) ([]byte, error) {
	in, err := source.Open()
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(in, mostTableBytes+1), unicode.BOMOverride(transform.Nop)))
	switch err = errors.Join(err, in.Close()); {
	case err != nil:
		return nil, err
	case bytes.IndexByte(text, 0) >= 0:
		return nil, errors.New("this is not text in UTF-8: save the table as CSV UTF-8")
	case len(text) > mostTableBytes/2: // UTF-16 has shrunk by half
		return nil, fmt.Errorf("a table can have at most %d MB of text", mostTableBytes>>21)
	}
	return text, nil
}

func columnName(cell string) string {
	if cell = strings.TrimSpace(cell); strings.Contains(cell, "/") || strings.HasPrefix(cell, "label:") || strings.HasPrefix(cell, corev1.ResourceHugePagesPrefix) {
		return cell
	}
	return strings.ToLower(cell)
}

func csvRows(text []byte) (rows []row, line int, _ error) {
	in := csv.NewReader(bytes.NewReader(text))
	in.FieldsPerRecord, in.TrimLeadingSpace, in.Comment = -1, true, '#'
	var header []string
	for {
		cells, err := in.Read()
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, bad.Line, fmt.Errorf("%w; the table must have commas between its columns", bad.Err)
		} else if err != nil {
			return rows, 0, nil
		}
		line, _ = in.FieldPos(0)
		switch whole := strings.Join(cells, ""); {
		case strings.TrimSpace(whole) == "":
		case header == nil && strings.Contains(whole, "\r"):
			return nil, line, errors.New("its lines end in CR alone: save the table as CSV UTF-8")
		case header == nil && strings.ContainsAny(whole, ";\t|"), header == nil && strings.HasPrefix(whole, "sep="):
			return nil, line, errors.New("the table must start with its header, and have commas between its columns, not semicolons, tabs or bars")
		case header == nil:
			for _, cell := range cells {
				header = append(header, columnName(cell))
			}
			if i := slices.IndexFunc(neededColumns, func(name string) bool { return !slices.Contains(header, name) }); i >= 0 {
				return nil, line, fmt.Errorf("the header has no column %s: it needs %s, and has %+.200q", neededColumns[i], strings.Join(neededColumns, ", "), header)
			}
		case strings.TrimSpace(strings.Join(cells[min(len(cells), len(header)):], "")) != "":
			return nil, line, fmt.Errorf("the row has %d cells and the header %d; a decimal comma must be a point", len(cells), len(header))
		default:
			r := row{line: line}
			for i, cell := range cells[:min(len(cells), len(header))] {
				r.cells = append(r.cells, [2]string{header[i], strings.TrimSpace(cell)})
			}
			rows = append(rows, r)
		}
	}
}

func yamlRows(text []byte) (rows []row, line int, _ error) {
	var items []yaml.Node
	in := yaml.NewDecoder(bytes.NewReader(text))
	if err := in.Decode(&items); err != nil && !errors.Is(err, io.EOF) {
		return nil, 0, fmt.Errorf("the table must be a list with a mapping for each instance type: %w", err)
	}
	if next := new(yaml.Node); in.Decode(next) == nil && next.Content[0].Tag != "!!null" {
		return nil, next.Line, errors.New("the table must be one document")
	}
	for _, item := range items {
		var cells map[string]string
		if err := item.Decode(&cells); err != nil {
			return nil, item.Line, fmt.Errorf("an instance type must be a mapping of plain values, with zones as in a/b/c: %w", err)
		}
		r := row{line: item.Line}
		for _, column := range slices.Sorted(maps.Keys(cells)) {
			r.cells = append(r.cells, [2]string{columnName(column), cells[column]})
		}
		rows = append(rows, r)
	}
	return rows, 0, nil
}

// instanceType reads a row as the settings of a pool, and notes the columns that are none.
func (r row) instanceType(ignored map[string]bool) (t instanceType, err error) {
	p, given := newPool("type"), map[string]bool{}
	for _, cell := range r.cells {
		column, value := cell[0], cell[1]
		label, isLabel := strings.CutPrefix(column, "label:")
		switch {
		case value == "":
			continue
		case given[column]:
			err = errors.New("there are two such columns")
		case column == "name":
			t.Type, p.model.Labels[corev1.LabelInstanceTypeStable] = value, value
		case column == "arch":
			p.model.Labels[corev1.LabelArchStable] = value
		case column == "capacity-type" && value == "spot":
			t.Capacity = value
		case column == "capacity-type" && value != "on-demand":
			err = fmt.Errorf("%.40q is neither on-demand nor spot", value)
		case isLabel:
			p.model.Labels[label] = value
		case column == "price" || column == "zones" || column == "devices" || isResource(column):
			err = p.set(column, value)
		case column != "capacity-type":
			ignored[column] = true
			continue
		}
		if given[column] = true; err != nil {
			return t, fmt.Errorf("%s: %w", column, err)
		}
	}
	if i := slices.IndexFunc(neededColumns, func(name string) bool { return !given[name] }); i >= 0 {
		return t, fmt.Errorf("%s: it is missing, and every instance type needs one", neededColumns[i])
	}
	if memory := p.model.Status.Allocatable.Memory(); memory.Value() < 16<<20 {
		return t, fmt.Errorf("memory: %s is in bytes: give it a unit, as in 16Gi", memory)
	}
	t.Price, t.like = *p.price, p
	return t, p.validate()
}
