package kubectl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/patch"
)

// A manifest is one object of a file, as it was written.
type manifest struct {
	source          string
	kind            *kube.Kind
	namespace, name string
	data            patch.Object
}

// manifests reads the files of -f, and records an error for each file or object that it cannot use.
func (c *command) manifests() (all []manifest) {
	for _, name := range c.selection.files {
		if _, err := c.FS.Stat(c.Abs(name)); strings.Contains(name, "://") {
			c.fail(fmt.Errorf("cannot read %q: the console has no network; give a file, a folder or -", name))
		} else if err != nil && name != "-" && name != "/dev/stdin" {
			c.fail(fmt.Errorf("the path %q does not exist", name))
		} else {
			all = append(all, c.readPath(name, true)...)
		}
	}
	if c.selection.labels == "" {
		return all
	}
	selector, err := labels.Parse(c.selection.labels)
	if c.fail(err) {
		return nil
	}
	return slices.DeleteFunc(all, func(m manifest) bool {
		set := labels.Set{}
		for key, value := range member(member(m.data, "metadata"), "labels") {
			set[key] = fmt.Sprint(value)
		}
		return !selector.Matches(set)
	})
}

func (c *command) readPath(name string, named bool) (all []manifest) {
	if entries, err := c.FS.ReadDir(c.Abs(name)); err == nil && name != "-" {
		for i := 0; i < len(entries) && (named || c.selection.recursive) && !c.Stopped(); i++ {
			if entry := entries[i]; entry.IsDir() || slices.Contains([]string{".json", ".yaml", ".yml"}, path.Ext(entry.Name())) {
				all = append(all, c.readPath(path.Join(name, entry.Name()), false)...)
			}
		}
		return all
	}
	text, err := c.ReadFile(name)
	if err != nil {
		c.fail(fmt.Errorf("error reading %s: %w", name, err))
		return nil
	}
	if name == "-" {
		name = "STDIN"
	}
	documents, err := parseDocuments(text)
	for _, document := range documents {
		all = append(all, c.identify(name, document)...)
	}
	if err != nil {
		c.fail(fmt.Errorf("error parsing %s: %w", name, err))
	}
	return all
}

// parseDocuments returns the YAML or JSON documents that precede the first error.
func parseDocuments(text []byte) (documents []any, err error) {
	const lookAhead = 4096
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff"))), lookAhead)
	for {
		var raw json.RawMessage
		var document any
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return documents, err
		}
		if len(raw) > 0 && utiljson.Unmarshal(raw, &document) == nil && document != nil {
			documents = append(documents, document)
		}
	}
}

// identify finds a document's kind and name, or those of a List's items.
func (c *command) identify(source string, document any) (all []manifest) {
	data, _ := document.(patch.Object)
	apiVersion, kindName := text(data, "apiVersion"), text(data, "kind")
	if problem := missingType(data); problem != "" {
		c.fail(fmt.Errorf("error validating %q: error validating data: %s; if you choose to ignore these errors, turn validation off with --validate=false", source, problem))
		return nil
	}
	if items, ok := data["items"].([]any); ok {
		for _, item := range items {
			if item, ok := item.(patch.Object); ok && item["kind"] == nil && item["apiVersion"] == nil {
				item["apiVersion"], item["kind"] = apiVersion, strings.TrimSuffix(kindName, "List")
			}
			all = append(all, c.identify(source, item)...)
		}
		return all
	}
	metadata := member(data, "metadata")
	m := manifest{source, kube.KindFor(schema.FromAPIVersionAndKind(apiVersion, kindName)), text(metadata, "namespace"), text(metadata, "name"), data}
	switch {
	case m.kind == nil:
		c.fail(unknownKind(fmt.Errorf("resource mapping not found for name: %q namespace: %q from %q: no matches for kind %q in version %q\nensure CRDs are installed first",
			m.name, m.namespace, source, kindName, apiVersion)))
		return nil
	case !m.kind.Namespaced:
		m.namespace = ""
		delete(metadata, "namespace")
	case m.namespace != "" && c.namespaceFlag != "" && m.namespace != c.namespaceFlag:
		c.fail(fmt.Errorf("the namespace from the provided object %q does not match the namespace %q. You must pass '--namespace=%[1]s' to perform this operation.", m.namespace, c.namespaceFlag)) //nolint:revive,staticcheck // kubectl's words
		return nil
	default:
		m.namespace = cmp.Or(m.namespace, c.namespace())
		ensure(data, "metadata")["namespace"] = m.namespace
	}
	if m.name == "" && c.verb != "create" {
		c.fail(fmt.Errorf("error when retrieving current configuration of:\n%s\nfrom server for: %q: resource name may not be empty", m.summary(), source))
		return nil
	}
	return []manifest{m}
}

func missingType(data patch.Object) string {
	switch noVersion, noKind := text(data, "apiVersion") == "", text(data, "kind") == ""; {
	case data == nil:
		return "invalid object to validate"
	case noVersion && noKind:
		return "[apiVersion not set, kind not set]"
	case noVersion:
		return "apiVersion not set"
	case noKind:
		return "kind not set"
	}
	return ""
}

func (m manifest) summary() string {
	gvk := m.kind.GVK()
	return fmt.Sprintf("Resource: %q, GroupVersionKind: %q\nName: %q, Namespace: %q", gvk.GroupVersion().WithResource(m.kind.Plural), gvk, m.name, m.namespace)
}

func text(data patch.Object, key string) string {
	s, _ := data[key].(string)
	return s
}

func member(data patch.Object, key string) patch.Object {
	object, _ := data[key].(patch.Object)
	return object
}

// ensure returns the object under key, adding it if there is none. Any other value stays, for decoding to refuse.
func ensure(data patch.Object, key string) patch.Object {
	if data[key] == nil {
		data[key] = patch.Object{}
	}
	if object := member(data, key); object != nil {
		return object
	}
	return patch.Object{}
}

var validationModes = []string{"strict", "true", "warn", "ignore", "false"}

// decode turns data into a typed object, treating unknown fields as --validate says; without that flag they are warnings.
func (c *command) decode(kind *kube.Kind, data patch.Object) (kube.Object, error) {
	if err := checkQuantities(data, false); err != nil {
		return nil, err
	}
	encoded, _ := json.Marshal(data) // it was decoded from JSON
	obj := kind.New()
	unknown, err := strictjson.UnmarshalStrict(encoded, obj)
	if err != nil {
		return nil, err
	}
	problems := printers.Texts(unknown, error.Error)
	switch c.validation {
	case "strict", "true":
		if problems != nil && c.dryRun != dryRunClient {
			return nil, errors.New("strict decoding error: " + strings.Join(problems, ", "))
		}
	case "warn", "":
		for _, problem := range problems {
			c.warnf("%s", problem)
		}
	}
	return obj, nil
}

// decodeWhole is decode for an object that is sent whole rather than patched.
func (c *command) decodeWhole(m manifest) (kube.Object, error) {
	obj, err := c.decode(m.kind, m.data)
	if err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf(`%s in version "v1" cannot be handled as a %[1]s: %v`, m.kind.Name, err))
	}
	return obj, nil
}

var (
	hugeQuantity = regexp.MustCompile(`^\s*[-+]?[\d.]*(?:[eE][-+]?\d{3,}\s*$|\d{100})`)
	quantityKeys = strings.Fields("requests limits hard used capacity allocatable allocatedResources overhead podFixed " +
		"min max default defaultRequest maxLimitRequestRatio sizeLimit divisor maximumVolumeSize")
)

// checkQuantities refuses amounts such as 1e-999999999, which take hours to parse or compare.
func checkQuantities(value any, isQuantity bool) (err error) {
	switch value := value.(type) {
	case string:
		if isQuantity && hugeQuantity.MatchString(value) {
			return errors.New("a quantity is out of range: the limit is 100 digits, and two in the exponent")
		}
	case []any:
		for _, element := range value {
			err = cmp.Or(err, checkQuantities(element, false))
		}
	case patch.Object:
		for key, element := range value {
			err = cmp.Or(err, checkQuantities(element, isQuantity || slices.Contains(quantityKeys, key)))
		}
	}
	return err
}
