package harness

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
)

// Kubectl runs kubectl against the API server, and returns its output, or what it said as it failed.
func (cp *ControlPlane) Kubectl(ctx context.Context, stdin []byte, args ...string) (out []byte, refused string, _ error) {
	cmd := exec.CommandContext(ctx, filepath.Join(cp.assets, "kubectl"),
		append([]string{"--server=https://" + cp.api.host, "--token=" + cp.api.token, "--insecure-skip-tls-verify"}, args...)...)
	cmd.Stdin, cmd.Env = bytes.NewReader(stdin), []string{"HOME=" + cp.dir}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		return nil, strings.TrimSpace(string(exit.Stderr)), nil
	}
	return out, "", err
}
