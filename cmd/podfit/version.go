package main

import (
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/schedule"
)

// version may be set at link time, with -X main.version=v1.2.3.
var version string

// buildVersion returns the release, or else the module version that the Go tool derived from the commit.
func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func followedVersions() []string { return namesOf(schedule.Versions(), schedule.Version.String) }

type versionDocument struct {
	Version            string   `json:"version"`
	Go                 string   `json:"go"`
	Platform           string   `json:"platform"`
	KubernetesVersions []string `json:"kubernetesVersions"`
	// CheckedVersions were held against real binaries.
	CheckedVersions []string `json:"checkedKubernetesVersions"`
	DefaultVersion  string   `json:"defaultKubernetesVersion"`
}

func (v versionDocument) Failed() bool { return false }

func (v versionDocument) Text(w io.Writer, _ report.Style) error {
	_, err := fmt.Fprintf(w, "podfit %s (%s, %s)\nFollows Kubernetes %s; %s unless the nodes or --kubernetes-version say otherwise.\n"+
		"Checked against real binaries: %s. The later ones follow release notes and upstream's libraries.\n",
		v.Version, v.Go, v.Platform, strings.Join(v.KubernetesVersions, ", "), v.DefaultVersion, strings.Join(v.CheckedVersions, ", "))
	return err
}

func newVersionCommand() *cobra.Command {
	var out formatFlag
	cmd := &cobra.Command{
		Use:               "version",
		Short:             "Name this build and the Kubernetes versions that it follows",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return out.print(cmd, versionDocument{
				Version:            buildVersion(),
				Go:                 runtime.Version(),
				Platform:           runtime.GOOS + "/" + runtime.GOARCH,
				KubernetesVersions: followedVersions(),
				CheckedVersions:    followedVersions()[:kube.NewestChecked-kube.OldestMinor+1],
				DefaultVersion:     schedule.Version{}.Nearest().String(),
			})
		},
	}
	out.register(cmd)
	return cmd
}
