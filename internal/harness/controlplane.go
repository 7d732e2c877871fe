package harness

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/keyutil"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
)

const (
	loopback = "127.0.0.1"
	// patience bounds every wait. It is generous because it only ever ends a run that has failed.
	patience = 3 * time.Minute
)

// ErrNoBinaries means that KUBEBUILDER_ASSETS does not lead to a control plane.
var ErrNoBinaries = errors.New("KUBEBUILDER_ASSETS must name a folder with etcd, kube-apiserver and kube-scheduler")

// A ControlPlane is a running etcd and kube-apiserver, with no kubelet and no
// controllers. It serves one goroutine at a time.
type ControlPlane struct {
	// Version is the API server's, such as "1.34.3".
	Version string

	assets, dir string
	env         []string
	platform    *kube.Platform
	processes   []*process
	api         client
	standing    map[kube.Key]string // the JSON of objects that outlive a case
}

// Start starts a control plane. The caller must Close it.
func Start(ctx context.Context) (*ControlPlane, error) { return StartAs(ctx, kube.Upstream) }

// StartAs is [Start] with those of a platform's admission plugins that upstream has. env is added to the environment of every server.
func StartAs(ctx context.Context, platform string, env ...string) (*ControlPlane, error) {
	cp := &ControlPlane{assets: os.Getenv("KUBEBUILDER_ASSETS"), env: env, standing: map[kube.Key]string{}}
	var err error
	if cp.platform, err = kube.PlatformNamed(platform); err != nil {
		return nil, err
	}
	if cp.assets == "" {
		return nil, ErrNoBinaries
	}
	for _, name := range []string{"etcd", "kube-apiserver", "kube-scheduler"} {
		if _, err := exec.LookPath(filepath.Join(cp.assets, name)); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNoBinaries, err)
		}
	}
	// etcd syncs every write, which costs nothing in memory.
	if cp.dir, err = os.MkdirTemp("/dev/shm", "podfit-"); err != nil {
		if cp.dir, err = os.MkdirTemp("", "podfit-"); err != nil {
			return nil, err
		}
	}
	if err := cp.start(ctx); err != nil {
		cp.Close()
		return nil, err
	}
	return cp, nil
}

// Close stops the control plane and removes its files.
func (cp *ControlPlane) Close() {
	for _, p := range slices.Backward(cp.processes) {
		p.stop()
	}
	_ = os.RemoveAll(cp.dir) // a temporary folder left behind harms no result
}

func (cp *ControlPlane) start(ctx context.Context) error {
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	etcd, peer := "http://"+loopback+":"+ports[0], "http://"+loopback+":"+ports[1]
	if _, err := cp.daemon(ctx, "etcd", "--data-dir="+cp.path("etcd"), "--quota-backend-bytes=8000000000",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls="+peer,
		"--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer); err != nil {
		return err
	}

	token := rand.Text()
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	if err := errors.Join(cp.write("key", key), cp.write("tokens", []byte(token+",admin,admin,system:masters\n"))); err != nil {
		return err
	}
	var plugins []string
	for name, on := range map[string]bool{
		"ExtendedResourceToleration": cp.platform.ExtendedResourceToleration,
		"PodNodeSelector":            cp.platform.PodNodeSelector, "PodTolerationRestriction": cp.platform.PodTolerationRestriction,
	} {
		if on {
			plugins = append(plugins, name) // the API server has its own order
		}
	}
	server, err := cp.daemon(ctx, "kube-apiserver", "--etcd-servers="+etcd, "--enable-admission-plugins="+strings.Join(plugins, ","),
		"--bind-address="+loopback, "--advertise-address="+loopback, "--secure-port="+ports[2],
		"--cert-dir="+cp.path("certs"), "--token-auth-file="+cp.path("tokens"),
		"--service-account-key-file="+cp.path("key"), "--service-account-signing-key-file="+cp.path("key"),
		"--service-account-issuer=https://"+loopback, "--service-cluster-ip-range=10.96.0.0/16",
		"--endpoint-reconciler-type=none", "--enable-priority-and-fairness=false", "--watch-cache=false",
		// These wait for controllers that do not run here.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection")
	if err != nil {
		return err
	}
	cp.api = client{loopback + ":" + ports[2], token}
	err = server.await(ctx, func() error {
		return errors.Join(
			cp.api.do(ctx, http.MethodGet, "/readyz", nil, nil),
			cp.api.do(ctx, http.MethodGet, "/api/v1/namespaces/default", nil, nil))
	})
	if err != nil {
		return err
	}
	var version struct{ GitVersion string }
	err = cp.api.do(ctx, http.MethodGet, "/version", nil, &version)
	cp.Version = strings.TrimPrefix(version.GitVersion, "v")
	return err
}

// before reports whether the control plane is older than 1.minor.
func (cp *ControlPlane) before(minor int) bool {
	v, err := schedule.ParseVersion(cp.Version)
	return err == nil && v.Minor() < minor
}

func (cp *ControlPlane) path(name string) string { return filepath.Join(cp.dir, name) }

func (cp *ControlPlane) write(name string, data []byte) error {
	return os.WriteFile(cp.path(name), data, 0o600)
}

// daemon starts a program that runs until the control plane closes.
func (cp *ControlPlane) daemon(ctx context.Context, name string, args ...string) (*process, error) {
	// Collecting garbage lazily saves the servers about a third of their CPU time.
	p, err := startProcess(ctx, filepath.Join(cp.assets, name), args, append([]string{"GOGC=400", "GOMEMLIMIT=3GiB"}, cp.env...), nil)
	if err == nil {
		cp.processes = append(cp.processes, p)
	}
	return p, err
}

type object = map[string]any

// scheduler starts a kube-scheduler that talks to r, and tells r of the facts in its log.
func (cp *ControlPlane) scheduler(ctx context.Context, r *relay, config object, env, args []string) (*process, error) {
	config["apiVersion"], config["kind"] = configAPIVersion, configKind
	config["leaderElection"] = object{"leaderElect": false}
	if err := cp.write("scheduler", encode(config)); err != nil {
		return nil, err
	}
	args = append(args, "--config="+cp.path("scheduler"), "--master="+r.URL)
	return startProcess(ctx, filepath.Join(cp.assets, "kube-scheduler"), args, env, r.observe)
}

func freePorts(n int) (ports []string, err error) {
	for range n {
		listener, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // held to the end, so that the ports differ
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
