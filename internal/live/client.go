// Package live takes a read-only snapshot of a cluster, which it finds and signs in to as kubectl does.
package live

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/version"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // the one auth-provider that kubectl has built in
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/podfit/podfit/schedule"
)

// DefaultTimeout is how long one request may take.
const DefaultTimeout = 30 * time.Second

// signInTimeouts is how many timeouts the first request gets when a credential plugin may be waiting for a person.
const signInTimeouts = 4

// A Target says which cluster to read. Its zero value is the kubeconfig's current context.
type Target struct {
	Context    string
	Kubeconfig string
	// Timeout is DefaultTimeout if zero.
	Timeout time.Duration
}

func (t Target) config() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = t.Kubeconfig
	rules.MigrationRules, rules.WarnIfAllMissing = nil, false // they write files and log lines
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: t.Context})
}

// Contexts returns the names of the kubeconfig's contexts, or nothing if they cannot be read.
func (t Target) Contexts() []string {
	raw, _ := t.config().RawConfig()
	return slices.Sorted(maps.Keys(raw.Contexts))
}

// A Client reads one cluster.
type Client struct {
	rest      *rest.RESTClient
	server    string // its URL, without a password
	namespace string // the context's own
	timeout   time.Duration

	version   schedule.Version
	noVersion error // why the version is not known
}

// Connect signs in, which a credential plugin may do at the terminal, and asks the API server for its version.
func (t Target) Connect(ctx context.Context) (*Client, error) {
	c, plugin, err := t.client()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("--live found no cluster to read: set KUBECONFIG and a current context, or give --kubeconfig and --context")
	} else if err != nil {
		return nil, fmt.Errorf("--live cannot use the kubeconfig: %w", err)
	}
	timeout := c.timeout
	if plugin != "" {
		timeout *= signInTimeouts
	}
	reply, err := do(ctx, c.rest.Get().AbsPath("version"), timeout)
	switch {
	case err == nil:
		c.version, c.noVersion = parseVersion(reply)
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err): // a gateway may pass on the API alone
		c.noVersion = err
	case apierrors.IsUnauthorized(err):
		return nil, fmt.Errorf("--live is not signed in to %s: the server refuses the kubeconfig's credentials", c.server)
	case plugin != "":
		return nil, fmt.Errorf("--live cannot reach %s, signing in with %s: %w", c.server, plugin, err)
	default:
		return nil, fmt.Errorf("--live cannot reach %s: %w", c.server, err)
	}
	return c, nil
}

// client also returns the command of the credential plugin, if there is one.
func (t Target) client() (c *Client, plugin string, err error) {
	kubeconfig := t.config()
	config, err := kubeconfig.ClientConfig()
	if err != nil {
		return nil, "", err
	}
	if config.ExecProvider != nil {
		plugin = config.ExecProvider.Command
	}
	statuses := runtime.NewScheme()
	metav1.AddToGroupVersion(statuses, metav1.Unversioned)
	config.NegotiatedSerializer = serializer.NewCodecFactory(statuses).WithoutConversion()
	config.UserAgent, config.WarningHandler = "podfit", rest.NoWarnings{}
	config.QPS = -1 // concurrentLists is the limit, and the server's own 429 is obeyed

	c = &Client{timeout: cmp.Or(t.Timeout, DefaultTimeout)}
	if c.rest, err = rest.UnversionedRESTClientFor(config); err != nil {
		return nil, "", err
	}
	c.server = c.rest.Get().AbsPath().URL().Redacted()
	c.namespace, _, err = kubeconfig.Namespace()
	return c, plugin, err
}

// parseVersion returns the version whose behaviour the server has: an older one than its own, if it emulates that.
func parseVersion(reply []byte) (schedule.Version, error) {
	var info version.Info
	if json.Unmarshal(reply, &info) != nil {
		return schedule.Version{}, errNotKubernetes
	}
	own, err := schedule.ParseVersion(info.GitVersion)
	if emulated, bad := schedule.ParseVersion(info.EmulationMajor + "." + info.EmulationMinor); bad == nil && emulated.Minor() != own.Minor() {
		return emulated, nil
	}
	return own, err
}

var errNotKubernetes = errors.New("the reply is not the Kubernetes API's; is the server's URL right, or is this a gateway's sign-in page?")

// do returns the body of the reply to a request.
func do(ctx context.Context, request *rest.Request, timeout time.Duration) ([]byte, error) {
	late := fmt.Errorf("timed out after %s; --request-timeout allows longer", timeout)
	ctx, cancel := context.WithTimeoutCause(klog.NewContext(ctx, klog.Logger{}), timeout, late)
	defer cancel()
	// A credential plugin runs within the request, and heeds no context.
	done := make(chan rest.Result, 1)
	go func() { done <- request.Do(ctx) }()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case result := <-done:
		body, _ := result.Raw()
		err := result.Error()
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err // the caller names the server
		}
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		return body, nil
	}
}
