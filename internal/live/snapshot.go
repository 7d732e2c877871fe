package live

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/load"
)

// concurrentLists hides the network's delay without crowding the API server.
const concurrentLists = 4

// Snapshot lists the cluster, and returns a source for each kind, to be read once. To options it adds the API server's
// version, unless they have one, and a gap for whatever could not be read. Without every node and pod there is no
// answer, so that is an error.
func (c *Client) Snapshot(ctx context.Context, options *load.Options) ([]load.Source, error) {
	node, pod := kube.Node.Listed(), kube.Pod.Listed()
	nodes, noNodes := c.listAll(ctx, node, "")
	pods, noPods := c.list(ctx, pod, "") // pods alone are too many to hold as text
	if err := errors.Join(c.essential(node, noNodes), c.essential(pod, noPods)); err != nil {
		return nil, err
	}

	kinds := kube.ListedKinds()
	sources, lacks := make([]load.Source, len(kinds)), make([]string, len(kinds))
	var lists sync.WaitGroup
	slots := make(chan struct{}, concurrentLists)
	for i, kind := range kinds {
		switch kind {
		case node:
			sources[i] = source(kind, bytes.NewReader(nodes))
		case pod:
			sources[i] = source(kind, pods)
		default:
			lists.Go(func() {
				slots <- struct{}{}
				defer func() { <-slots }()
				text, lack := c.listMost(ctx, kind, cmp.Or(options.Namespace, c.namespace))
				sources[i], lacks[i] = source(kind, bytes.NewReader(text)), lack
			})
		}
	}
	lists.Wait()

	if options.Version == (schedule.Version{}) {
		if options.Version = c.version; c.noVersion != nil {
			options.Gaps = append(options.Gaps, gap("version", fmt.Sprintf(
				"--live cannot read the API server's version, and follows the nodes' unless you give --kubernetes-version: %v", c.noVersion)))
		}
	}
	for i, lack := range lacks {
		if lack != "" {
			options.Gaps = append(options.Gaps, gap(kinds[i].Resource, lack))
		}
	}
	return sources, nil
}

func source(kind kube.Listed, in io.Reader) load.Source {
	open := func() (io.ReadCloser, error) {
		defer func() { in = nil }() // so that the text is freed once it is decoded
		return io.NopCloser(in), nil
	}
	return load.Source{Name: "<live " + kind.Resource + ">", Open: open, Unseen: true}
}

func gap(unread, message string) admit.Gap {
	return admit.Gap{Problem: admit.Problem{Index: -1, Message: message}, Cause: "unread-" + unread}
}

// essential words the failure, if there is one, to list a kind that no answer can do without.
func (c *Client) essential(kind kube.Listed, err error) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		return fmt.Errorf("--live needs the permission to list %s across the cluster, which takes a ClusterRole: %w", kind.Resource, err)
	}
	return fmt.Errorf("--live cannot list %s at %s: %w", kind.Resource, c.server, err)
}

// listMost lists a kind everywhere, or else in one namespace, and says what the answer will lack, if anything.
func (c *Client) listMost(ctx context.Context, kind kube.Listed, namespace string) (text []byte, lack string) {
	var err error
	if kind.Version == "" {
		kind.Version, err = c.servedVersion(ctx, kind)
	}
	if kind.Version != "" {
		text, err = c.listAll(ctx, kind, "")
	}
	name := kind.GroupResource
	switch {
	case err == nil:
		return text, ""
	case !apierrors.IsForbidden(err), kind.Version == "":
		return nil, fmt.Sprintf("--live cannot list %s, so the answer takes no account of them: %v", name, err)
	case kind.Namespaced:
		if text, err = c.listAll(ctx, kind, namespace); err == nil {
			return text, fmt.Sprintf("--live may not list %s across the cluster, so the answer takes account only of those in namespace %s", name, namespace)
		}
	}
	return nil, fmt.Sprintf("--live may not list %s, so the answer takes no account of them", name)
}
