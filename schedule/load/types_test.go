package load

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule/internal/pools"
)

const table = "name,cpu,memory,price\nsmall,2,8Gi,0.10\nlarge,8,32Gi,0.38\n"

func offersOf(name, text string) ([]pools.Offer, error) {
	r, err := Load(nil, Options{InstanceTypes: Text(name, text)})
	if err != nil {
		return nil, err
	}
	return pools.Declared(r.Cluster).Offers, nil
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	want := []pools.Offer{{Type: "small", Price: 100_000}, {Type: "large", Price: 380_000}}
	for name, text := range map[string]string{
		"clean.csv":   table,
		"windows.csv": "\ufeff" + strings.ReplaceAll(table, "\n", "\r\n"),
		"utf-16.csv":  fixture.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(table)),
		"padded.csv":  "Price, Name ,CPU,Memory,Notes,,\n,,,,,,\n0.10,\"small\",2,8Gi,old,,\n\n0.38, large,8,32Gi",
		"table.yaml":  "- {name: small, cpu: 2, memory: 8Gi, price: 0.10}\n- {name: large, cpu: 8, memory: 32Gi, price: 0.38}",
	} {
		got, err := offersOf(name, text)
		if err != nil {
			t.Fatal(err)
		}
		fixture.Equal(t, name, got, want)
	}
}

func TestBadTables(t *testing.T) {
	for want, text := range map[string]string{
		"t.csv:1: the header has no column price":    "name,cpu,memory\nsmall,2,8Gi",
		"t.csv:1: the table must start":              strings.ReplaceAll(table, ",", ";"),
		"t.csv:2: the row has 5 cells":               strings.Replace(table, "0.10", "0,10", 1),
		"t.csv:3: price: a price cannot be negative": strings.Replace(table, "0.38", "-0.38", 1),
		`t.csv:3: price: "$0.38" is not a price`:     strings.Replace(table, "0.38", "$0.38", 1),
		"t.csv:3: price: it is missing":              strings.Replace(table, "0.38", "", 1),
		"t.csv:3: small is on line 2 too":            strings.Replace(table, "large", "small", 1),
		"t.csv:2: memory":                            strings.Replace(table, "8Gi", "8", 1),
		"this has 0":                                 "name,cpu,memory,price",
	} {
		_, err := offersOf("t.csv", text)
		fixture.Fails(t, err, want)
	}
}

func TestNodePoolsBuyWhatMeetsTheirRequirements(t *testing.T) {
	const types = "name,cpu,memory,price,arch,capacity-type\nm5.large,2,8Gi,0.1,,\nm5.large,2,8Gi,0.03,,spot\nc7g.large,2,4Gi,0.07,arm64,\n"
	for requirement, want := range map[string]string{
		"{key: kubernetes.io/arch, operator: In, values: [arm64]}":                    "p/c7g.large",
		"{key: karpenter.sh/capacity-type, operator: In, values: [spot]}":             "p/m5.large/spot",
		`{key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["2"]}`:   "p/m5.large p/c7g.large",
		`{key: karpenter.k8s.aws/instance-generation, operator: Gte, values: ["7"]}`:  "p/c7g.large",
		"{key: karpenter.k8s.aws/instance-hypervisor, operator: In, values: [nitro]}": "add the column label:karpenter.k8s.aws/instance-hypervisor",
		"{key: kubernetes.io/os, operator: In, values: [windows]}":                    "no instance type of the table meets them",
	} {
		manifest := "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: p}, spec: {template: {spec: {requirements: [" + requirement + "]}}}}"
		r, err := Load([]Source{Text("f", manifest)}, Options{InstanceTypes: Text("t.csv", types)})
		if !strings.HasPrefix(want, "p/") {
			fixture.Fails(t, err, "f:1:", want)
			continue
		}
		var got []string
		for _, p := range pools.Declared(fixture.Must(r, err).Cluster).Pools {
			got = append(got, p.Name)
		}
		fixture.Equal(t, requirement, strings.Join(got, " "), want)
	}
}
