package harness

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podfit/podfit/internal/kube"
)

// A client calls a server that the harness itself started on loopback.
type client struct{ host, token string }

var loopbackClient = &http.Client{Timeout: patience, Transport: &http.Transport{
	TLSClientConfig:     &tls.Config{InsecureSkipVerify: true}, // the server signs its own certificate as it starts
	MaxIdleConnsPerHost: 32,
	DisableCompression:  true,
}}

// encode returns the JSON of API objects, of plain values and of what was read as JSON, which always encode.
func encode(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}

// A jsonPatch is sent as such; any other body of a PATCH is a merge patch.
type jsonPatch []object

// do sends body as JSON, and decodes the answer into reply, which may be nil or a *[]byte.
// A refusal wraps an [apierrors.StatusError].
func (c client) do(ctx context.Context, method, path string, body, reply any) error {
	var content []byte
	if body != nil {
		content = encode(body)
	}
	request, err := http.NewRequestWithContext(ctx, method, "https://"+c.host+path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	contentType := "application/json"
	if _, ok := body.(jsonPatch); ok {
		contentType = "application/json-patch+json"
	} else if method == http.MethodPatch {
		contentType = "application/merge-patch+json"
	}
	request.Header.Set("Content-Type", contentType)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := loopbackClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if content, err = io.ReadAll(response.Body); err != nil {
		return err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		var refusal apierrors.StatusError
		if json.Unmarshal(content, &refusal.ErrStatus) != nil {
			refusal.ErrStatus.Message = string(content)
		}
		return fmt.Errorf("%s %s: %d: %w", method, path, response.StatusCode, &refusal)
	}
	if raw, ok := reply.(*[]byte); ok {
		*raw = content
	} else if reply != nil {
		return json.Unmarshal(content, reply)
	}
	return nil
}

// watch calls seen with each object of a kind, and then with each change to one, until ctx ends.
// After a broken connection it starts over, so seen must not mind hearing a thing twice.
func watch[T any](ctx context.Context, c client, kind *kube.Kind, seen func(obj *T, deleted bool)) {
	follow := func() error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+c.host+listPath(kind)+"?watch=true", nil)
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+c.token)
		response, err := loopbackClient.Transport.RoundTrip(request) // without the client's time limit
		if err != nil {
			return err
		}
		defer response.Body.Close()
		for events := json.NewDecoder(response.Body); ; {
			var event struct {
				Type   string
				Object T
			}
			if err := events.Decode(&event); err != nil || event.Type == "ERROR" {
				return err
			}
			seen(&event.Object, event.Type == "DELETED")
		}
	}
	for sleep(ctx, pollPeriod) == nil {
		_ = follow() // a server that stays away fails the next request of the story
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Ask sends the API server one request about the object with this key: POST creates it,
// PATCH applies a merge patch. It returns the reply as JSON, or the text of a refusal.
func (cp *ControlPlane) Ask(ctx context.Context, method string, key kube.Key, body any) ([]byte, string, error) {
	var reply []byte
	path := objectPath(key)
	if method == http.MethodPost {
		path = collectionPath(key)
	}
	err := cp.api.do(ctx, method, path, body, &reply)
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return nil, refusal.Error(), nil
	}
	return reply, "", err
}

// collectionPath is where objects like the one with this key are created.
func collectionPath(key kube.Key) string {
	kind := kube.KindNamed(key.Kind)
	if kind.Namespaced {
		return groupPath(kind) + "/namespaces/" + key.Namespace + "/" + kind.Plural
	}
	return listPath(kind)
}

// listPath is where a kind's objects are listed, of every namespace.
func listPath(kind *kube.Kind) string { return groupPath(kind) + "/" + kind.Plural }

func groupPath(kind *kube.Kind) string {
	if kind.Group == "" {
		return "/api/v1"
	}
	return "/apis/" + kind.APIVersion()
}

func objectPath(key kube.Key) string { return collectionPath(key) + "/" + key.Name }
