package kubectl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/internal/patch"
)

const editHeader = `# Edit the object below and save it. Lines that begin with '#' are ignored, and an
# empty file cancels the edit. If the change is refused, the file reopens with the reason.
#
`

var leadingComments = regexp.MustCompile(`^(#.*\n)*`)

func edit(c *command, args []string) error {
	c.selection.all = true
	for _, obj := range c.selected(args) {
		if c.fail(c.editObject(obj)) {
			break
		}
	}
	return nil
}

// editObject reopens the editor until the server accepts the change or the user leaves the file as it is.
func (c *command) editObject(obj kube.Object) error {
	const maxRounds = 20 // an editor that is a script might never give up
	original := printers.Unstructured(obj)
	delete(member(original, "metadata"), "managedFields")
	body, err := yaml.Marshal(original)
	if err != nil {
		return err
	}
	file := fmt.Sprintf("/tmp/kubectl-edit-%s.yaml", obj.GetName())
	for n := 2; c.exists(file); n++ { // it holds an earlier edit that was refused
		file = fmt.Sprintf("/tmp/kubectl-edit-%s-%d.yaml", obj.GetName(), n)
	}
	var refusal error
	for range maxRounds {
		header := editHeader
		if refusal != nil {
			header += "# " + strings.ReplaceAll(strings.TrimSpace(message(refusal, true)), "\n", "\n# ") + "\n#\n"
		}
		edited, err := c.openEditor(file, append([]byte(header), body...))
		if err != nil {
			if refusal == nil { // it holds nothing of the user's
				_ = c.FS.Remove(file)
			}
			return err
		}
		edited = leadingComments.ReplaceAll(edited, nil)
		if empty := len(bytes.TrimSpace(edited)) == 0; refusal == nil && (empty || bytes.Equal(edited, body)) {
			fmt.Fprintln(c.Stderr, "Edit cancelled, no changes made.")
			return c.FS.Remove(file)
		} else if empty || bytes.Equal(edited, body) {
			break
		}
		if body = edited; c.current(obj) == nil {
			refusal = fmt.Errorf("%s is no longer there", printers.Name(obj))
			break
		}
		if refusal = c.saveEdit(c.current(obj), original, body); refusal == nil {
			return c.FS.Remove(file)
		}
	}
	if err := c.FS.WriteFile(file, body); err != nil {
		return err
	}
	fmt.Fprintf(c.Stderr, "%s\nA copy of your changes has been stored to %q\n", strings.TrimSpace(message(refusal, true)), file)
	return errors.New("Edit cancelled, no valid changes were saved.") //nolint:revive,staticcheck // kubectl's words
}

func (c *command) exists(file string) bool {
	_, err := c.FS.Stat(file)
	return err == nil
}

// openEditor runs the script's own editor, such as "sed -i …", or else the console's edit command.
func (c *command) openEditor(file string, text []byte) ([]byte, error) {
	if err := errors.Join(c.FS.MkdirAll("/tmp"), c.FS.WriteFile(file, text)); err != nil {
		return nil, err
	}
	editor := cmp.Or(c.Getenv("KUBE_EDITOR"), c.Getenv("EDITOR"), "edit")
	if c.Process.Run([]string{"sh", "-c", editor + ` "$1"`, "sh", file}) != 0 {
		return nil, fmt.Errorf("there was a problem with the editor %q", editor)
	}
	return c.ReadFile(file)
}

// saveEdit sends only what the user changed, since the object may have moved on meanwhile.
func (c *command) saveEdit(live kube.Object, original patch.Object, text []byte) error {
	edited, err := oneObject(text)
	if err != nil {
		return err
	}
	obj, err := c.applyChanges(live, patch.ThreeWay(original, edited, original, kube.KindOf(live).Type()))
	if err == nil {
		c.report(obj, "edited")
	}
	return err
}

func oneObject(text []byte) (patch.Object, error) {
	documents, err := parseDocuments(text)
	if err != nil {
		return nil, err
	}
	obj, ok := append(documents, nil)[0].(patch.Object)
	if !ok || len(documents) != 1 {
		return nil, errors.New("the file must hold one object")
	}
	return obj, nil
}

// PatchCommand returns the command that sends what kubectl edit would have, had its editor opened on before and closed on after.
func PatchCommand(before, after string) (string, error) {
	original, err := oneObject([]byte(before))
	if err != nil {
		return "", err
	}
	edited, err := oneObject([]byte(after))
	if err != nil {
		return "", err
	}
	kind, metadata := kube.KindNamed(text(original, "kind")), member(original, "metadata")
	if kind == nil {
		return "", fmt.Errorf("there is no kind %q", text(original, "kind"))
	}
	changes, _ := json.Marshal(patch.ThreeWay(original, edited, original, kind.Type())) // it was decoded from JSON
	command := []string{"kubectl", "patch", strings.ToLower(kind.Name), text(metadata, "name"), "-p", string(changes)}
	if kind.Namespaced {
		command = append(command, "-n", text(metadata, "namespace"))
	}
	return words.Command(command...), nil
}
