package advise

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/manifest"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

type sarifObject = map[string]any

// WriteSARIF writes a SARIF 2.1.0 log, with a rule for each cause and a result for each finding. Files below the working
// directory get relative URIs. Mended findings are left out, since a forge closes an alert when its result is gone.
func (r *Report) WriteSARIF(w io.Writer) error {
	rules, results, index := []sarifObject{}, []sarifObject{}, map[string]int{}
	for _, f := range r.Findings {
		if _, known := index[f.Cause]; !known {
			meaning := sarifText(cmp.Or(meanings[f.Cause], f.Cause))
			index[f.Cause], rules = len(rules), append(rules, sarifObject{
				"id": f.Cause, "shortDescription": meaning, "fullDescription": meaning,
				"help": sarifText("Mend it, or accept it by its id with a reason. See docs/gate.md in podfit's manual."),
			})
		}
		result := r.sarifResult(f)
		result["ruleId"], result["ruleIndex"] = f.Cause, index[f.Cause]
		results = append(results, result)
	}
	checks := sarifObject{}
	for _, result := range r.Results {
		checks[string(result.Check)] = result.Status()
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(sarifObject{"$schema": sarifSchema, "version": "2.1.0", "runs": []sarifObject{{
		"tool":       sarifObject{"driver": sarifObject{"name": "podfit", "rules": rules}},
		"results":    results,
		"properties": sarifObject{"status": r.Status(), "checks": checks},
	}}})
}

func (r *Report) sarifResult(f Finding) sarifObject {
	lines := []string{f.headline()}
	if luck := r.luck(f); luck != "" {
		lines = append(lines, luck)
	}
	if x := f.Counterexample; x != nil {
		for _, fix := range x.Fixes {
			lines = append(lines, "Fix: "+words.Printable(fix.String()))
		}
	}
	id := words.Printable(f.ID)
	hash := sha256.Sum256([]byte(f.ID))
	result := sarifObject{
		"level":     "warning",
		"message":   sarifText(strings.Join(append(lines, "Id: "+id), "\n")),
		"locations": []sarifObject{r.sarifLocation(f)},
		// GitHub reads the second alone. Its own is a hash of the line, which the findings of one workload share.
		"partialFingerprints": sarifObject{"podfitId/v1": id, "primaryLocationLineHash": fmt.Sprintf("%x:1", hash[:8])},
		"properties":          sarifObject{"id": id, "check": f.Check, "severity": f.Severity},
		"suppressions":        []sarifObject{},
	}
	if f.Accepted != "" { // a note, for the readers that know no suppressions
		result["level"] = "note"
		result["suppressions"] = []sarifObject{{"kind": "external", "status": "accepted", "justification": words.Printable(f.Accepted)}}
	} else if r.fails(f) || f.Severity == SeverityError {
		result["level"] = "error"
	}
	if f.Old {
		result["baselineState"] = "unchanged"
	} else if r.diff {
		result["baselineState"] = "new"
	}
	return result
}

// sarifLocation always names a file, since GitHub refuses a result without one.
func (r *Report) sarifLocation(f Finding) sarifObject {
	at := f.Source
	if !inFile(at) {
		at = cmp.Or(r.anchor, manifest.Position{File: "<input>", Line: 1})
	}
	uri := url.URL{Path: relative(at.File)}
	if filepath.IsAbs(uri.Path) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	location := sarifObject{"physicalLocation": sarifObject{
		"artifactLocation": sarifObject{"uri": uri.String()},
		"region":           sarifObject{"startLine": at.Line},
	}}
	if f.Workload != "" {
		location["logicalLocations"] = []sarifObject{{"fullyQualifiedName": words.Printable(f.Workload), "kind": "resource"}}
	}
	return location
}

// sarifText returns a message in which no brace starts a placeholder, and no bracket a link.
func sarifText(s string) sarifObject {
	if strings.Contains(s, "](") {
		s = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`).Replace(s)
	}
	return sarifObject{"text": strings.NewReplacer("{", "{{", "}", "}}").Replace(s)}
}

// relative returns a file's path as a forge knows it: with slashes and, if it is below the working directory, from there.
func relative(file string) string {
	if dir, err := os.Getwd(); err == nil && filepath.IsAbs(file) {
		if below, err := filepath.Rel(dir, file); err == nil && filepath.IsLocal(below) {
			file = below
		}
	}
	return filepath.ToSlash(filepath.Clean(file))
}

// meanings describes the rules, in the words of docs/gate.md. Any other goes by its name.
var meanings = map[string]string{
	"pending":             "A pod finds no node.",
	"refused":             "Admission or a kubelet refuses a pod, or another object.",
	"volume":              "A pod's ReadWriteOnce volume is attached to another node.",
	"held":                "A controller waits for a pod that never gets ready.",
	"no-retries":          "A Job has no retries left.",
	"budget":              "A disruption budget never allows an eviction.",
	"two-budgets":         "A pod has several disruption budgets, so it cannot be evicted.",
	"unready":             "A disruption budget keeps a pod that is not ready.",
	"availability":        "Fewer replicas are left than were asked for.",
	"evicted":             "A pod is evicted to make room for another.",
	"lost":                "A pod goes that nothing creates again.",
	"tied":                "A pod can run only on the lost node.",
	"stays":               "A pod tolerates a dead node, and is not replaced.",
	"on-delete":           "Under OnDelete, the next pod to be deleted does not come back.",
	"next-rollout":        "This change rolls out, and the next would not.",
	"autoscaler-maximum":  "There is no room for as many pods as an autoscaler may ask for.",
	"next-upgrade":        "A hook would not fit beside this release, before the next upgrade.",
	"input":               "A manifest has a fault, such as a field that does not exist.",
	"unmatched-entry":     "An accepted finding is not there.",
	"nothing-checked":     "The namespace, the selector or the input has no pod.",
	"assumed":             "A decision rests on a guess, or on something that is not modelled.",
	"gated":               "A pod waits for a scheduling gate, or for another scheduler.",
	"paused":              "A Deployment is paused.",
	"missing-pods":        "A dump lacks pods that a workload wants.",
	"missing-nodes":       "A dump lacks nodes that its pods run on.",
	"missing-namespaces":  "A dump lacks the namespaces that a selector asks about.",
	"unexplained-refusal": "The cluster refuses a workload's pods, for a cause that is not in the input.",
	"unknown-kind":        "A resource of an unknown kind seems to make pods.",
	"unknown-scale":       "A disruption budget needs the scale of an owner that is not known.",
	"operator":            "Some of what an operator makes is not known.",
	"uncounted":           "A quota may refuse objects of a kind that is not read.",
	"pod-security":        "Pod Security may refuse a pod.",
	"admission-policy":    "An admission policy may refuse a pod.",
}
