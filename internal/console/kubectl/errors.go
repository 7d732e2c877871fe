package kubectl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
)

// A hinted error is followed by a line that says what the console supports, which is less than kubectl does.
type hinted struct {
	error
	what      string
	supported []string
}

func plurals() []string {
	return printers.Texts(kube.Kinds(), func(k *kube.Kind) string { return k.Plural })
}

func unknownKind(err error) error {
	return hinted{err, "resource types", slices.Sorted(slices.Values(plurals()))}
}

func (c *command) usagef(format string, args ...any) error {
	return fmt.Errorf("%s\nSee 'kubectl %s -h' for help and examples", fmt.Sprintf(format, args...), c.verb)
}

// errForever ends a wait that the real kubectl would never return from.
var errForever = errors.New("nothing more is due in the cluster, so kubectl would wait for ever")

// during says what was being done when the server refused, keeping the refusal's type.
func during(verb, source string, err error) error {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return err
	}
	status := refusal.ErrStatus
	status.Message = fmt.Sprintf("error when %s %q: %s", verb, source, status.Message)
	return &apierrors.StatusError{ErrStatus: status}
}

// fail records an error, if there is one, and reports whether there was. The command goes on to its next object.
func (c *command) fail(err error) bool {
	if err != nil {
		c.errs = append(c.errs, err)
	}
	return err != nil
}

// exit prints the errors and returns the exit status.
func (c *command) exit() int {
	if len(c.errs) == 0 {
		return 0
	}
	var hints []string
	for _, err := range c.errs {
		fmt.Fprintln(c.Stderr, strings.TrimSuffix(message(err, len(c.errs) == 1 && !c.listErrors), "\n"))
		if h, ok := errors.AsType[hinted](err); ok {
			hints = append(hints, fmt.Sprintf("Supported %s: %s\n", h.what, strings.Join(h.supported, ", ")))
		}
	}
	fmt.Fprint(c.Stderr, strings.Join(slices.Compact(hints), ""))
	return 1
}

// message words an error as kubectl does, which depends on whether it is the only one.
func message(err error, alone bool) string {
	refusal, ok := err.(*apierrors.StatusError) //nolint:errorlint // a wrapped refusal is worded as any other error
	switch {
	case !ok && alone:
		return "error: " + err.Error()
	case !ok:
		return err.Error()
	case alone && apierrors.IsInvalid(err):
		return invalidMessage(refusal.ErrStatus)
	case refusal.ErrStatus.Reason == "":
		return "Error from server: " + err.Error()
	}
	return fmt.Sprintf("Error from server (%s): %v", refusal.ErrStatus.Reason, err)
}

func invalidMessage(status metav1.Status) string {
	details := status.Details
	if details == nil {
		return "The request is invalid: " + status.Message
	}
	text := "The request is invalid: "
	if details.Name != "" || details.Kind != "" {
		text = fmt.Sprintf("The %s %q is invalid: ", details.Kind, details.Name)
	}
	var causes []string
	for _, cause := range details.Causes {
		if line := cause.Field + ": " + cause.Message; !slices.Contains(causes, line) {
			causes = append(causes, line)
		}
	}
	if len(causes) > 1 {
		text += "\n* "
	}
	return text + strings.Join(causes, "\n* ")
}
