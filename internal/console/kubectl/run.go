package kubectl

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
)

// podFlags are the flags of kubectl run.
type podFlags struct {
	image, labels, port, restart, pullPolicy string
	env, annotations                         []string
	command                                  bool
}

func runPod(c *command) func([]string) error {
	var f podFlags
	var overrideType string
	c.flags.StringVar(&f.image, "image", "", "")
	c.flags.StringVarP(&f.labels, "labels", "l", "", "")
	c.flags.StringVar(&f.port, "port", "", "")
	c.flags.StringVar(&f.restart, "restart", "Always", "")
	c.flags.StringVar(&f.pullPolicy, "image-pull-policy", "", "")
	c.flags.StringArrayVar(&f.env, "env", nil, "")
	c.flags.StringArrayVar(&f.annotations, "annotations", nil, "")
	c.flags.BoolVar(&f.command, "command", false, "")
	c.choose(&overrideType, "override-type", "", "merge", "json", "strategic")
	overrides := c.flags.String("overrides", "", "")
	return func(args []string) error {
		if f.image == "" {
			return errNoImage
		}
		if len(args) == 0 || c.flags.ArgsLenAtDash() == 0 {
			return c.usagef("NAME is required for run")
		}
		pod, err := f.pod(args[0], args[1:])
		if err != nil {
			return err
		}
		if *overrides == "" {
			return c.createGenerated(pod, "created")
		}
		data, err := patched(pod, overrideType, []byte(*overrides))
		if err != nil {
			return errors.New("Invalid JSON Patch") //nolint:staticcheck // kubectl's words
		}
		obj, err := c.decode(kube.Pod, data)
		if err != nil {
			return err
		}
		return c.createGenerated(obj, "created")
	}
}

func (f podFlags) pod(name string, args []string) (pod *corev1.Pod, err error) {
	container := corev1.Container{Name: name, Image: f.image, ImagePullPolicy: corev1.PullPolicy(f.pullPolicy), Args: args}
	if f.command {
		container.Command, container.Args = args, nil
	}
	for _, variable := range f.env {
		name, value, ok := strings.Cut(variable, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("invalid env: %v", variable)
		}
		container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: value})
	}
	if f.port != "" {
		port, err := strconv.ParseInt(f.port, 10, 32)
		if err != nil {
			return nil, err
		}
		container.Ports = []corev1.ContainerPort{{ContainerPort: int32(port)}}
	}
	pod = &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{container}, DNSPolicy: corev1.DNSClusterFirst, RestartPolicy: corev1.RestartPolicy(f.restart)}}
	if pod.Name = name; f.labels == "" {
		f.labels = "run=" + name
	}
	if pod.Labels, err = parsePairs("label", strings.Split(f.labels, ",")); err != nil {
		return nil, err
	}
	pod.Annotations, err = parsePairs("annotation", f.annotations)
	return pod, err
}

func parsePairs(what string, pairs []string) (map[string]string, error) {
	set := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("unexpected %s spec: %s", what, pair)
		}
		set[key] = value
	}
	return set, nil
}
