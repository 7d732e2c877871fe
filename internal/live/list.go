package live

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
)

// pageSize is kubectl's.
const pageSize = "500"

// A listing reads as the pages of one list, each a JSON document. It asks for a page when the one before is used up.
type listing struct {
	get  func(token string) ([]byte, error)
	page []byte
	next string // the token of the next page, or "" after the last
}

// list gets the first page of a kind, in one namespace or in all.
func (c *Client) list(ctx context.Context, kind kube.Listed, namespace string) (*listing, error) {
	l := &listing{get: func(token string) ([]byte, error) {
		request := c.rest.Get().AbsPath(groupPath(kind)).NamespaceIfScoped(namespace, namespace != "").Resource(kind.Resource).Param("limit", pageSize)
		if token != "" {
			request.Param("continue", token)
		}
		return do(ctx, request, c.timeout)
	}}
	return l, l.turn()
}

// listAll returns every page, or none.
func (c *Client) listAll(ctx context.Context, kind kube.Listed, namespace string) ([]byte, error) {
	l, err := c.list(ctx, kind, namespace)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(l)
	if err != nil {
		return nil, err
	}
	return text, nil
}

func groupPath(kind kube.Listed) string {
	if kind.Group == "" {
		return "api/" + kind.Version
	}
	return "apis/" + kind.Group + "/" + kind.Version
}

func (l *listing) turn() error {
	page, err := l.get(l.next)
	if apierrors.IsResourceExpired(err) {
		return errors.New("the list expired before its last page was read; try again")
	} else if err != nil {
		return err
	}
	next, ok := continueToken(page)
	if !ok {
		return errNotKubernetes
	}
	if next != "" && next == l.next {
		return errors.New("the server gives the same page again; does a gateway drop the URL's query?")
	}
	l.page, l.next = page, next
	return nil
}

func (l *listing) Read(p []byte) (int, error) {
	if len(l.page) == 0 {
		if l.next == "" {
			return 0, io.EOF
		}
		if err := l.turn(); err != nil {
			return 0, err
		}
	}
	n := copy(p, l.page)
	l.page = l.page[n:]
	return n, nil
}

// continueToken returns a page's token for the next, and whether it is a list at all.
// It stops short of the items where it can, since they are the manifest reader's to parse.
func continueToken(page []byte) (token string, isList bool) {
	var (
		kind string
		meta *metav1.ListMeta
	)
	in := json.NewDecoder(bytes.NewReader(page))
	if open, _ := in.Token(); open != json.Delim('{') {
		return "", false
	}
	for (kind == "" || meta == nil) && in.More() {
		var into any = new(json.RawMessage)
		switch key, _ := in.Token(); key {
		case "kind":
			into = &kind
		case "metadata":
			into = &meta
		}
		if in.Decode(into) != nil {
			return "", false
		}
	}
	if meta != nil {
		token = meta.Continue
	}
	return token, strings.HasSuffix(kind, "List")
}
