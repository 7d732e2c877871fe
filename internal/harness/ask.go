package harness

import (
	"context"
	"errors"
	"net/http"

	"github.com/podfit/podfit/internal/kube"
)

// Ask sends the API server one request about the object with this key: POST creates it,
// PATCH applies a merge patch. It returns the reply as JSON, or the text of a refusal.
func (cp *ControlPlane) Ask(ctx context.Context, method string, key kube.Key, body any) (reply []byte, refused string, err error) {
	path := objectPath(key)
	if method == http.MethodPost {
		path = collectionPath(key)
	}
	err = cp.api.do(ctx, method, path, body, &reply)
	if r, ok := errors.AsType[*refusal](err); ok {
		return nil, r.message, nil
	}
	return reply, "", err
}
