package kubectl

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
)

func scale(c *command) func([]string) error {
	replicas, expected := c.flags.Int32("replicas", 0, ""), c.flags.Int32("current-replicas", -1, "")
	return func(args []string) error {
		if !c.flags.Changed("replicas") {
			return errors.New(`required flag(s) "replicas" not set`)
		}
		if *replicas < 0 {
			return errors.New("The --replicas=COUNT flag is required, and COUNT must be greater than or equal to 0") //nolint:staticcheck // kubectl's words
		}
		objects := c.selected(args)
		if len(objects) == 0 {
			text := "no objects passed to scale"
			if c.errs != nil {
				text, c.errs = text+" "+utilerrors.NewAggregate(c.errs).Error(), nil
			}
			return errors.New(text)
		}
		c.modify(objects, func(obj kube.Object) (string, error) {
			field := kube.Replicas(obj)
			if field == nil {
				return "", &apierrors.StatusError{ErrStatus: metav1.Status{Reason: metav1.StatusReasonNotFound, Message: "the server could not find the requested resource"}}
			}
			count := *field // the API server has defaulted it
			if *expected >= 0 && *expected != *count {
				return "", fmt.Errorf("Expected replicas to be %d, was %d", *expected, *count) //nolint:staticcheck // kubectl's words
			}
			*count = *replicas
			return "scaled", nil
		})
		return nil
	}
}

// modifyContainers changes the containers of pods and workloads, and reports those that end up different.
func (c *command) modifyContainers(args []string, done string, change func([]*corev1.Container) error) {
	c.modify(c.selected(args), func(obj kube.Object) (string, error) {
		spec := kube.Spec(obj)
		if spec == nil {
			return "", fmt.Errorf("%s the object is not a pod or does not have a pod template", printers.Name(obj))
		}
		var containers []*corev1.Container
		for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				containers = append(containers, &list[i])
			}
		}
		before := spec.DeepCopy()
		if err := change(containers); err != nil || equality.Semantic.DeepEqual(before, spec) {
			return "", err
		}
		return done, nil
	})
}

func setImage(c *command, args []string) error {
	resources, pairs, err := splitChanges(args, "image", isPair)
	if err != nil {
		return err
	}
	images, err := parsePairs("image", pairs)
	if err != nil {
		return err
	}
	if len(images) == 0 {
		return errors.New("at least one image update is required")
	}
	c.modifyContainers(resources, "image updated", func(containers []*corev1.Container) error {
		for _, name := range slices.Sorted(maps.Keys(images)) {
			found := false
			for _, container := range containers {
				if name == "*" || name == container.Name {
					container.Image, found = images[name], true
				}
			}
			if !found {
				return fmt.Errorf("unable to find container named %q", name)
			}
		}
		return nil
	})
	return nil
}

func setEnv(c *command, args []string) error {
	resources, changes, err := splitChanges(args, "environment", isPair)
	if err != nil {
		return err
	}
	if len(changes) == 0 {
		return errors.New("at least one environment variable must be provided")
	}
	c.modifyContainers(resources, "env updated", func(containers []*corev1.Container) error {
		for _, container := range containers {
			for _, change := range changes {
				name, value, isSet := strings.Cut(change, "=")
				named := func(e corev1.EnvVar) bool { return e.Name == strings.TrimSuffix(name, "-") }
				switch i := slices.IndexFunc(container.Env, named); {
				case !isSet:
					container.Env = slices.DeleteFunc(container.Env, named)
				case i < 0:
					container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: value})
				default:
					container.Env[i] = corev1.EnvVar{Name: name, Value: value}
				}
			}
		}
		return nil
	})
	return nil
}

func setResources(c *command) func([]string) error {
	pattern, limitSpec, requestSpec := c.flags.StringP("containers", "c", "*", ""), c.flags.String("limits", "", ""), c.flags.String("requests", "", "")
	return func(args []string) error {
		if *limitSpec == "" && *requestSpec == "" {
			return errors.New("you must specify an update to requests or limits (in the form of --requests/--limits)")
		}
		limits, err := parseResources(*limitSpec)
		if err != nil {
			return err
		}
		requests, err := parseResources(*requestSpec)
		if err != nil {
			return err
		}
		merge := func(list *corev1.ResourceList, changes corev1.ResourceList) {
			if *list == nil {
				*list = corev1.ResourceList{}
			}
			maps.Copy(*list, changes)
		}
		c.modifyContainers(args, "resource requirements updated", func(containers []*corev1.Container) error {
			err := fmt.Errorf("unable to find container named %s", *pattern)
			for _, container := range containers {
				if ok, _ := path.Match(*pattern, container.Name); ok {
					merge(&container.Resources.Limits, limits)
					merge(&container.Resources.Requests, requests)
					err = nil
				}
			}
			return err
		})
		return nil
	}
}
