package kubectl

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/patch"
)

func patchObjects(c *command) func([]string) error {
	body, file, patchType := c.flags.StringP("patch", "p", "", ""), c.flags.String("patch-file", "", ""), c.flags.String("type", "strategic", "")
	var subresource string
	c.choose(&subresource, "subresource", "", "", "status")
	return func(args []string) error {
		switch *patchType = strings.ToLower(*patchType); {
		case *body != "" && *file != "":
			return errors.New("cannot specify --patch and --patch-file together")
		case *body == "" && *file == "":
			return errors.New("must specify --patch or --patch-file containing the contents of the patch")
		case *patchType != "json" && *patchType != "merge" && *patchType != "strategic":
			return fmt.Errorf("--type must be one of [json merge strategic], not %q", *patchType)
		case *file != "":
			data, err := c.ReadFile(*file)
			if err != nil {
				return fmt.Errorf("unable to read patch file: open %s: %w", *file, err)
			}
			*body = string(data)
		}
		changes, err := yaml.ToJSON([]byte(*body))
		if err != nil {
			return fmt.Errorf("unable to parse %q: %w", *body, err)
		}
		for _, live := range c.selected(args) {
			c.fail(c.patchObject(live, *patchType, changes, subresource == "status"))
		}
		return nil
	}
}

func (c *command) patchObject(live kube.Object, patchType string, changes []byte, status bool) error {
	if status && kube.KindOf(live) != kube.Node {
		return errors.New("only a node's status can be patched: the simulator writes all others")
	}
	data, err := patched(live, patchType, changes)
	if err != nil {
		return err
	}
	// A patch reaches either the status or all the rest.
	before := printers.Unstructured(live)
	if status {
		before, data = data, before
	}
	if before["status"] != nil {
		data["status"] = before["status"]
	}
	obj, err := c.updateTo(live, data)
	if err != nil {
		return err
	}
	if equality.Semantic.DeepEqual(obj, live) {
		c.report(obj, "patched (no change)")
	} else {
		c.report(obj, "patched")
	}
	return nil
}

// patched returns obj's data after a JSON, merge or strategic patch.
func patched(obj kube.Object, patchType string, changes []byte) (data patch.Object, err error) {
	before := printers.Unstructured(obj)
	encoded, _ := json.Marshal(before) // it was decoded from JSON
	if patchType == "json" {
		operations, err := jsonpatch.DecodePatch(changes)
		if err != nil {
			return nil, apierrors.NewBadRequest("error decoding patch: " + strings.Replace(err.Error(), "jsonpatch.Patch", "[]handlers.jsonPatchOp", 1))
		}
		const maxCopied = 3 << 20 // as the API server's
		encoded, err = operations.ApplyWithOptions(encoded, &jsonpatch.ApplyOptions{SupportNegativeIndices: true, AccumulatedCopySizeLimit: maxCopied})
		if err != nil || utiljson.Unmarshal(encoded, &data) != nil || data == nil {
			return nil, &apierrors.StatusError{ErrStatus: metav1.Status{
				Reason: metav1.StatusReasonInvalid, Message: "the server rejected our request due to an error in our request",
			}}
		}
		return data, nil
	}
	var object patch.Object
	if err := utiljson.Unmarshal(changes, &object); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if patchType == "merge" {
		return patch.Merge(before, object), nil
	}
	if data, err = patch.Strategic(before, object, kube.KindOf(obj).Type()); err != nil {
		return nil, serverError(err)
	}
	return data, nil
}

// serverError is a refusal for which the API server gives no reason.
func serverError(err error) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Message: err.Error()}}
}

// updateTo updates live to the result of a patch.
func (c *command) updateTo(live kube.Object, data patch.Object) (kube.Object, error) {
	obj, err := c.decode(kube.KindOf(live), data)
	if err != nil {
		encoded, _ := json.Marshal(data) // it was decoded from JSON
		return nil, apierrors.NewInvalid(metav1.SchemeGroupVersion.WithKind("").GroupKind(), "",
			field.ErrorList{field.Invalid(field.NewPath("patch"), string(encoded), err.Error())})
	}
	if obj.GetNamespace() != live.GetNamespace() {
		return nil, apierrors.NewBadRequest("the namespace of the provided object does not match the namespace sent on the request")
	}
	if obj.GetName() != live.GetName() {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the name of the object (%s) does not match the name on the URL (%s)", obj.GetName(), live.GetName()))
	}
	return c.update(obj)
}
