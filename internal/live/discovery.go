package live

import (
	"context"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
)

// servedVersion returns the version at which the cluster prefers to serve a kind, or "" if it serves none.
// Trying to list it would not tell: the server forbids a list before it looks whether there is such a kind.
func (c *Client) servedVersion(ctx context.Context, kind kube.Listed) (string, error) {
	var group metav1.APIGroup
	if err := c.discover(ctx, &group, "apis", kind.Group); err != nil {
		return "", err
	}
	for _, v := range group.Versions {
		var served metav1.APIResourceList
		if err := c.discover(ctx, &served, "apis", kind.Group, v.Version); err != nil {
			return "", err
		}
		if slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == kind.Resource }) {
			return v.Version, nil
		}
	}
	return "", nil
}

// discover decodes the document at a path, and leaves into empty if there is none.
func (c *Client) discover(ctx context.Context, into any, path ...string) error {
	reply, err := do(ctx, c.rest.Get().AbsPath(path...), c.timeout)
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err == nil && json.Unmarshal(reply, into) != nil:
		return errNotKubernetes
	}
	return err
}
