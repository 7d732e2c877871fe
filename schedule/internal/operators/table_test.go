package operators

import (
	"testing"

	sigsjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

func TestShippedTableIsValid(t *testing.T) {
	text, err := yaml.YAMLToJSON(shippedText)
	if err != nil {
		t.Fatal(err)
	}
	var table Table
	if unknown, err := sigsjson.UnmarshalStrict(text, &table); err != nil || len(unknown) > 0 {
		t.Fatal(unknown, err)
	}
	if errs := table.Validate(); len(errs) > 0 {
		t.Error(errs)
	}
}
