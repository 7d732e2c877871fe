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

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
)

// A client calls a server that the harness itself started on loopback.
type client struct {
	base, token string
	http        *http.Client
}

func newClient(base, token string) *client {
	transport := &http.Transport{
		TLSClientConfig:     &tls.Config{InsecureSkipVerify: true}, // the server signs its own certificate as it starts
		MaxIdleConnsPerHost: 32,
		DisableCompression:  true,
	}
	return &client{base, token, &http.Client{Transport: transport, Timeout: patience}}
}

// A refusal is an answer other than success.
type refusal struct {
	code    int
	message string
}

func (r *refusal) Error() string { return fmt.Sprintf("%d: %s", r.code, r.message) }

// refusedWith returns the refusal in err if it has one of codes, else nil.
func refusedWith(err error, codes ...int) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		for _, code := range codes {
			if r.code == code {
				return r
			}
		}
	}
	return nil
}

// A jsonPatch is sent as such; any other body of a PATCH is a merge patch.
type jsonPatch []object

// do sends body as JSON, and decodes the answer into reply, which may be nil or a *[]byte.
func (c *client) do(ctx context.Context, method, path string, body, reply any) error {
	var content []byte
	if body != nil {
		var err error
		if content, err = json.Marshal(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(content))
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
	response, err := c.send(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if content, err = io.ReadAll(response.Body); err != nil {
		return err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		var status metav1.Status
		if json.Unmarshal(content, &status) != nil {
			status.Message = string(content)
		}
		return fmt.Errorf("%s %s: %w", method, path, &refusal{response.StatusCode, status.Message})
	}
	switch reply := reply.(type) {
	case nil:
		return nil
	case *[]byte:
		*reply = content
		return nil
	}
	return json.Unmarshal(content, reply)
}

func (c *client) send(request *http.Request) (*http.Response, error) {
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return c.http.Do(request)
}

// collectionPath is where objects like the one with this key are created.
func collectionPath(key kube.Key) string {
	kind := kube.KindNamed(key.Kind)
	path := "/apis/" + kind.APIVersion()
	if kind.Group == "" {
		path = "/api/v1"
	}
	if kind.Namespaced {
		path += "/namespaces/" + key.Namespace
	}
	return path + "/" + kind.Plural
}

func objectPath(key kube.Key) string { return collectionPath(key) + "/" + key.Name }
