// Package bridge answers the JSON requests of the npm package and the playground.
// It knows nothing of JavaScript, so it is tested natively.
package bridge

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/podfit/podfit/internal/console"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/manifest"
	"github.com/podfit/podfit/wasm/internal/kept"
	"github.com/podfit/podfit/wasm/internal/playground"
)

// Protocol must equal that of src/protocol.ts. Raise both when a request or a response changes.
const Protocol = 4

// A Bridge holds the sessions and the clusters between requests. The zero value is ready to use, by one caller at a time.
type Bridge struct {
	// Ask sends a response that is a question, and returns the script's reply. Only rules that are written in JavaScript need it.
	Ask func(question []byte) (reply []byte)

	sessions   map[int]*console.Session
	clusters   map[int]*kept.Cluster
	lastID     int
	playground playground.Playground
	// warnings are those of the request under way.
	warnings []manifest.Problem
}

type request struct {
	Protocol int             `json:"protocol"`
	Method   string          `json:"method"`
	Params   json.RawMessage `json:"params"`
}

type response struct {
	Result   any                `json:"result,omitempty"`
	Warnings []manifest.Problem `json:"warnings,omitempty"`
	Error    *failure           `json:"error,omitempty"`
	// Question is set if the request is not answered yet, and waits for a reply.
	Question *kept.Question `json:"question,omitempty"`
	// NeedsDevices is set, and nothing else, by the first engine when it needs what only the second has: the device allocator, or a search.
	NeedsDevices bool `json:"needsDevices,omitempty"`
}

type failure struct {
	Message  string             `json:"message"`
	Problems []manifest.Problem `json:"problems,omitempty"`
}

// Handle returns the response to a request, whatever it holds.
func (b *Bridge) Handle(encoded []byte) (answer []byte) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case kept.ScriptError:
			answer = refuse(cause)
		default:
			answer = refuse(fmt.Errorf("internal error, please report it: %v", cause))
		}
		if kube.AllocatorMissed.Load() {
			answer, _ = json.Marshal(response{NeedsDevices: true}) // it always encodes
		}
	}()
	b.warnings = nil
	result, err := b.dispatch(encoded)
	if err == nil {
		answer, err = json.Marshal(response{Result: result, Warnings: b.warnings})
	}
	if err != nil {
		return refuse(err)
	}
	return answer
}

func refuse(err error) []byte {
	problems, _ := errors.AsType[manifest.Problems](err)
	answer, _ := json.Marshal(response{Error: &failure{err.Error(), problems}}) // strings and numbers always encode
	return answer
}

func (b *Bridge) dispatch(encoded []byte) (any, error) {
	var r request
	if err := json.Unmarshal(encoded, &r); err != nil {
		return nil, fmt.Errorf("the request is not understood: %w", err)
	}
	if r.Protocol != Protocol {
		return nil, fmt.Errorf("the script speaks protocol %d and podfit.wasm speaks %d: take both from one release", r.Protocol, Protocol)
	}
	handle, known := methods[r.Method]
	if name, ok := strings.CutPrefix(r.Method, "cluster."); ok && !known {
		handle = onCluster(name)
	} else if !known {
		return nil, fmt.Errorf("unknown method %q", r.Method)
	}
	return handle(b, r.Params)
}

type handler func(*Bridge, json.RawMessage) (any, error)

var methods = map[string]handler{
	"initialize": method(initialize),
	"schedule":   method((*Bridge).schedule),
	"explain":    method((*Bridge).explain),
	"capacity":   method((*Bridge).capacity),
	"check":      method((*Bridge).check),
	"diff":       method((*Bridge).diff),
	"plan":       search("plan"),
	"test":       search("test"),
	"usage":      method((*Bridge).usage),

	"cluster.create": method((*Bridge).createCluster),
	"matchesNode":    leaf(kept.MatchesNode),
	"matchesPod":     leaf(kept.MatchesPod),
	"tolerates":      leaf(kept.Tolerates),
	"sharedNode":     leaf(kept.SharedNode),

	"session.create":  method((*Bridge).createSession),
	"session.close":   method((*Bridge).closeSession),
	"session.run":     sessionMethod(run),
	"session.advance": sessionMethod(advance),
	"session.now":     sessionMethod(now),
	"session.list":    sessionMethod(list),
	"session.events":  sessionMethod(events),

	"playground.open":       method((*Bridge).openPlayground),
	"playground.catalog":    stateless(playground.NewCatalog),
	"playground.step":       pageMethod((*playground.Playground).Step),
	"playground.resume":     pageMethod((*playground.Playground).Resume),
	"playground.patch":      pageMethod((*playground.Playground).Patch),
	"playground.sort":       stateless(playground.SortOf),
	"playground.findings":   pageMethod((*playground.Playground).Findings),
	"playground.checked":    pageMethod((*playground.Playground).Checked),
	"playground.incomplete": stateless(playground.Incomplete),
	"playground.complete":   pageMethod((*playground.Playground).Complete),
	"playground.picture":    pageMethod((*playground.Playground).Picture),
	"playground.decision":   pageMethod((*playground.Playground).Decision),
	"playground.advice":     pageMethod((*playground.Playground).Advice),
	"playground.order":      search("order"),
	"playground.break":      search("break"),
	"playground.locate":     pageMethod((*playground.Playground).Locate),
	"playground.export":     pageMethod((*playground.Playground).Export),
}

// initialize asks for the device allocator, if told to, by checking a selector.
func initialize(_ *Bridge, p struct {
	Devices bool `json:"devices"`
}) (any, error) {
	if !p.Devices {
		return nil, nil
	}
	_, err := load.Load([]load.Source{load.Text("", `{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: any}, spec: {selectors: [{cel: {expression: "true"}}]}}`)}, load.Options{})
	return nil, err
}

// method makes a handler that decodes its parameters strictly: a misspelt option must not pass for a default.
func method[P, R any](f func(*Bridge, P) (R, error)) handler {
	return func(b *Bridge, encoded json.RawMessage) (any, error) {
		var params P
		if err := decodeStrictly(encoded, &params); err != nil {
			return nil, err
		}
		return f(b, params)
	}
}

func pageMethod[P, R any](f func(*playground.Playground, P) (R, error)) handler {
	return method(func(b *Bridge, params P) (any, error) {
		if !b.playground.IsOpen() {
			return nil, errors.New("no workspace is open")
		}
		return f(&b.playground, params)
	})
}

// stateless makes a handler of a function that needs neither a session nor a workspace.
func stateless[P, R any](f func(P) R) handler {
	return method(func(_ *Bridge, params P) (R, error) { return f(params), nil })
}

func (b *Bridge) openPlayground(workspace playground.Workspace) (outputs []playground.Output, err error) {
	outputs, err = b.playground.Open(workspace)
	b.warnings = b.playground.Warnings()
	return outputs, err
}

func decodeStrictly(encoded []byte, params any) error {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(params); err != nil {
		return wordedForScripts(err)
	}
	return nil
}

// wordedForScripts words an error of decoding for someone who writes JavaScript.
func wordedForScripts(err error) error {
	if name, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		return fmt.Errorf("unknown option %s", name)
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return fmt.Errorf("the arguments are not understood: %w", err)
	}
	wanted, ok := map[reflect.Kind]string{
		reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "an array", reflect.Int: "an integer", reflect.Int32: "an integer", reflect.Int64: "an integer", reflect.Float64: "a number",
	}[mismatch.Type.Kind()]
	if !ok {
		wanted = "an object"
	}
	field := mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:]
	return fmt.Errorf("%s: expected %s, found %s", field, wanted, mismatch.Value)
}
