package console

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/console/vfs"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
)

// Complete lists, in order, the words that may replace line[start:], where line is the text before the cursor.
// A candidate that ends in "/" or "=" is not yet a whole word.
func (s *Session) Complete(line string) (start int, candidates []string) {
	start = strings.LastIndexAny(line, " \t\n|;&(<>") + 1
	word, before := line[start:], strings.TrimSpace(line[:start])
	args := strings.Fields(line[strings.LastIndexAny(line[:start], "\n|;&(")+1 : start])
	for len(args) > 0 && slices.Contains([]string{"do", "then", "else", "if", "while", "until", "time", "watch", "xargs", "!"}, args[0]) {
		args = args[1:]
	}
	isFile := false
	switch {
	case strings.HasSuffix(before, "<") || strings.HasSuffix(before, ">"):
		isFile = true
	case len(args) == 0:
		candidates = append(s.shell.Commands(), "cd", "echo", "exit", "export", "printf", "pwd", "source")
	case args[0] == "kubectl" || args[0] == "k":
		candidates, isFile = s.client.Complete(args[1:], word)
	case args[0] == "podfit":
		candidates = s.completePodfit(args[1:])
	default:
		isFile = true
	}
	if isFile {
		candidates = s.completeFile(word)
	}
	candidates = slices.DeleteFunc(candidates, func(c string) bool { return !strings.HasPrefix(c, word) })
	slices.Sort(candidates)
	return start, slices.Compact(candidates)
}

func (s *Session) completePodfit(args []string) (candidates []string) {
	if len(args) == 0 {
		return slices.Clone(podfitVerbs)
	}
	switch verb := args[0]; {
	case verb == "lesson":
		return slices.Clone(lessonVerbs)
	case verb != "fail" && verb != "recover":
		return s.client.Names(kube.Pod, s.Namespace())
	case len(args) == 1:
		return []string{"node", "zone"}
	case args[1] != "zone":
		return s.client.Names(kube.Node, "")
	}
	for _, node := range s.Sim().List(kube.Node.Name, "") {
		if zone := node.(kube.Object).GetLabels()[corev1.LabelTopologyZone]; zone != "" {
			candidates = append(candidates, zone)
		}
	}
	return candidates
}

func (s *Session) completeFile(word string) (candidates []string) {
	folder, base := path.Split(word)
	entries, _ := s.shell.FS.ReadDir(vfs.Abs(s.Dir(), folder)) // no folder, no candidates
	for _, entry := range entries {
		name := entry.Name()
		if words.Command(name) != name || strings.HasPrefix(name, ".") && base == "" {
			continue
		}
		if entry.IsDir() {
			name += "/"
		}
		candidates = append(candidates, folder+name)
	}
	return candidates
}
