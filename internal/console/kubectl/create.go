package kubectl

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
)

// generator returns what runs "kubectl create TYPE NAME [-- COMMAND…]". kubectl begins a refusal with failure, if it is not empty.
func (c *command) generator(failure string, build func(name string, command []string) (kube.Object, error)) func([]string) error {
	return func(args []string) error {
		names := len(args)
		if dash := c.flags.ArgsLenAtDash(); dash >= 0 {
			names = dash
		}
		if names != 1 {
			return c.usagef("exactly one NAME is required, got %d", names)
		}
		obj, err := build(args[0], args[1:])
		if err != nil {
			return err
		}
		obj.SetName(args[0])
		if err = c.createGenerated(obj, "created"); err != nil && failure != "" {
			return fmt.Errorf("failed to create %s: %w", failure, err)
		}
		return err
	}
}

func (c *command) createGenerated(obj kube.Object, done string) error {
	// A manifest made by a dry run names its namespace only if the user did.
	if kube.KindOf(obj).Namespaced && (c.namespaceFlag != "" || c.dryRun != dryRunClient) {
		obj.SetNamespace(c.namespace())
	}
	obj, err := c.create(obj)
	if err != nil {
		return err
	}
	if !c.printer.IsTable() {
		return c.printer.Typed(obj)
	}
	c.report(obj, done)
	return nil
}

func createNamespace(c *command) func([]string) error {
	return c.generator("", func(string, []string) (kube.Object, error) { return &corev1.Namespace{}, nil })
}

func createPriorityClass(c *command) func([]string) error {
	class := &schedulingv1.PriorityClass{}
	c.flags.Int32Var(&class.Value, "value", 0, "")
	c.flags.BoolVar(&class.GlobalDefault, "global-default", false, "")
	c.flags.StringVar(&class.Description, "description", "", "")
	class.PreemptionPolicy = (*corev1.PreemptionPolicy)(c.flags.String("preemption-policy", string(corev1.PreemptLowerPriority), ""))
	return c.generator("priorityclass", func(string, []string) (kube.Object, error) { return class, nil })
}

var errNoImage = errors.New(`required flag(s) "image" not set`)

func createDeployment(c *command) func([]string) error {
	images, replicas, port := c.flags.StringSlice("image", nil, ""), c.flags.Int32P("replicas", "r", 1, ""), c.flags.Int32("port", -1, "")
	return c.generator("deployment", func(name string, command []string) (kube.Object, error) {
		if len(*images) == 0 {
			return nil, errNoImage
		}
		if len(*images) > 1 && len(command) > 0 {
			return nil, errors.New("cannot specify multiple --image options and command")
		}
		labels := map[string]string{"app": name}
		template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}}
		for _, image := range *images {
			container := strings.FieldsFunc(path.Base(image)+":app", func(r rune) bool { return r == ':' || r == '@' })[0]
			if strings.ContainsAny(container, "_.") {
				container = kube.GeneratedName(strings.NewReplacer("_", "-", ".", "-").Replace(container)+"-", image, 0)
			}
			template.Spec.Containers = append(template.Spec.Containers, corev1.Container{Name: container, Image: image, Command: command})
		}
		if *port >= 0 {
			template.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: *port}}
		}
		return &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       appsv1.DeploymentSpec{Replicas: replicas, Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: template},
		}, nil
	})
}

func createJob(c *command) func([]string) error {
	image := c.flags.String("image", "", "")
	return c.generator("job", func(name string, command []string) (kube.Object, error) {
		if *image == "" {
			return nil, errNoImage
		}
		job := &batchv1.Job{}
		job.Spec.Template.Spec = corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: name, Image: *image, Command: command}},
		}
		return job, nil
	})
}

func createBudget(c *command) func([]string) error {
	selector, minAvailable, maxUnavailable := c.flags.String("selector", "", ""), c.flags.String("min-available", "", ""), c.flags.String("max-unavailable", "", "")
	return c.generator("poddisruptionbudgets", func(string, []string) (obj kube.Object, err error) {
		budget, amount := &policyv1.PodDisruptionBudget{}, intstr.Parse(*minAvailable+*maxUnavailable)
		switch {
		case *selector == "":
			return nil, errors.New("a selector must be specified")
		case *minAvailable == "" && *maxUnavailable == "":
			return nil, errors.New("one of min-available or max-unavailable must be specified")
		case *minAvailable != "" && *maxUnavailable != "":
			return nil, errors.New("min-available and max-unavailable cannot be both specified")
		case *minAvailable != "":
			budget.Spec.MinAvailable = &amount
		default:
			budget.Spec.MaxUnavailable = &amount
		}
		budget.Spec.Selector, err = metav1.ParseToLabelSelector(*selector)
		return budget, err
	})
}

func createQuota(c *command) func([]string) error {
	hard, scopes := c.flags.String("hard", "", ""), c.flags.StringSlice("scopes", nil, "")
	return c.generator("quota", func(string, []string) (obj kube.Object, err error) {
		quota := &corev1.ResourceQuota{}
		for _, scope := range *scopes {
			quota.Spec.Scopes = append(quota.Spec.Scopes, corev1.ResourceQuotaScope(scope))
		}
		quota.Spec.Hard, err = parseResources(*hard)
		return quota, err
	})
}

// parseResources reads "cpu=100m,memory=1Gi".
func parseResources(spec string) (corev1.ResourceList, error) {
	if spec == "" {
		return nil, nil
	}
	list := corev1.ResourceList{}
	for pair := range strings.SplitSeq(spec, ",") {
		name, amount, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("Invalid argument syntax %v, expected <resource>=<value>", pair) //nolint:staticcheck // kubectl's words
		}
		q, err := words.ParseQuantity(amount)
		if err != nil {
			return nil, err
		}
		list[corev1.ResourceName(name)] = q
	}
	return list, nil
}

// expose makes a Service, which matters here because the scheduler spreads the pods that one selects.
func expose(c *command) func([]string) error {
	name, port, targetPort, serviceType := c.flags.String("name", "", ""), c.flags.Int32("port", 0, ""), c.flags.String("target-port", "", ""), c.flags.String("type", "", "")
	return func(args []string) error {
		if *port == 0 {
			return c.usagef("couldn't find port via --port flag")
		}
		for _, obj := range c.selected(args) {
			selector := obj.GetLabels()
			switch o := obj.(type) {
			case *corev1.Pod:
			case *appsv1.Deployment:
				selector = o.Spec.Selector.MatchLabels
			case *appsv1.ReplicaSet:
				selector = o.Spec.Selector.MatchLabels
			default:
				return fmt.Errorf("cannot expose a %s", kube.KindOf(obj).GVK().GroupKind())
			}
			c.fail(c.createGenerated(&corev1.Service{
				ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(*name, obj.GetName()), Labels: obj.GetLabels()},
				Spec: corev1.ServiceSpec{Type: corev1.ServiceType(*serviceType), Selector: selector, Ports: []corev1.ServicePort{
					{Port: *port, Protocol: corev1.ProtocolTCP, TargetPort: intstr.Parse(cmp.Or(*targetPort, fmt.Sprint(*port)))},
				}},
			}, "exposed"))
		}
		return nil
	}
}
