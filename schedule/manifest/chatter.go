package manifest

// Text that is piped or copied from a terminal has the lines of Helm, kubectl and the shell among its documents.

import (
	"bytes"
	"fmt"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
)

// A chatter is a kind of line that is no part of a manifest.
type chatter struct {
	pattern *regexp.Regexp
	// interrupts is set if the line may fall within a document, as those on standard error do. Any other ends it.
	interrupts bool
	// skip takes the line and what belongs to it, or fails. If nil, the line is dropped.
	skip func(s *splitter, margin []byte)
}

var chatters = []chatter{
	{pattern: starts(`Error: |error: |Error from server|Unable to connect to the server|The connection to the server|(time=\S+ )?level=ERROR `),
		skip: refuse("this line is the error of the command that wrote the input, which may have left objects out")},
	{pattern: starts(`\S+/\S+ (created|configured|unchanged|serverside-applied)\b`),
		skip: refuse("this line is kubectl's report, not a manifest; with --dry-run, add -o yaml")},
	{pattern: starts(`(sudo )?(cat|kubectl|helm|kustomize|oc) [^:#]|EOF\n`), skip: refuse(shellScript)},
	{interrupts: true, pattern: starts(`(WARNING|[Ww]arning): |Pulled: |Digest: sha256:|No resources found|Flag --\S+ has been deprecated` +
		`|\w+\.go:\d+: |[IWE]\d{4} [\d:.]+ |\d{4}/\d\d/\d\d [\d:.]+ |(time=\S+ )?level=(DEBUG|INFO|WARN) `)},
	// Helm's --dependency-update
	{pattern: starts(`Hang tight while |Getting updates for |\.\.\.Successfully got |Update Complete\. |Saving \d+ charts|Downloading \S+ from repo |Deleting outdated charts`)},
	// Helm's --dry-run, and its get all
	{pattern: starts(`Release "\S+" |(NAME|LAST DEPLOYED|STATUS|REVISION|CHART|VERSION|APP_VERSION|DESCRIPTION|APPLY_METHOD|TEST SUITE|Last Started|Last Completed|Phase): |(HOOKS|MANIFEST):\s*\n`)},
	{pattern: starts(`NAMESPACE: `), skip: (*splitter).noteRelease},
	{pattern: starts(`(USER-SUPPLIED|COMPUTED) VALUES:`), skip: (*splitter).skipValues},
	{pattern: starts(`NOTES:\s*\n`), skip: (*splitter).skipNotes},
	{pattern: prompt, skip: (*splitter).skipCommand},
}

var (
	// prompt matches the usual ones of bash, zsh, fish, PowerShell and cmd.
	prompt = starts(`(\(\S+\) )?(` +
		`(\[?[\w.-]+@[\w.-]+(:[^\s$#]+| [^\s$#]*)? ?[$#%>]|([\w~/][\w~/.-]*(:[~/]\S*)? ?){0,2}[$%❯➜]|(ba|z)?sh-[\d.]+[$#]|PS [^>]*>)\s|[A-Z]:\\[^>]*>)`)
	endOfValues = starts(`(HOOKS|MANIFEST):|---\s`)
	endOfNotes  = starts(`# Source: \S+\n|LAST DEPLOYED: `)
	// startOfObject matches an object's kind, unless it is indented as the examples in notes are.
	startOfObject = starts(`kind: |[\[{].*\bkind"?:|\s*"kind":`)
)

func starts(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)`) }

const shellScript = "this line is a shell's command; give only the manifest, or pipe in what the command prints"

func refuse(message string) func(*splitter, []byte) {
	return func(s *splitter, _ []byte) { s.fail(message) }
}

// chatterIn returns what kind of chatter a line is, or nil. Its start is enough.
func chatterIn(line []byte) *chatter {
	const telling = 256
	for i := range chatters {
		if chatters[i].pattern.Match(line[:min(len(line), telling)]) {
			return &chatters[i]
		}
	}
	return nil
}

var startsYAML = byteSet(" \t\n-#{}\"")

// mostDoubts is how many lines of one document are tried against the patterns. An object has a handful of top-level fields.
const mostDoubts = 10_000

// plainlyYAML spares the patterns the lines of which a dump has millions.
func plainlyYAML(line []byte) bool {
	if len(line) == 0 || startsYAML[line[0]] {
		return true
	}
	name, _, _ := bytes.Cut(line, []byte(":"))
	switch string(name) {
	case "apiVersion", "kind", "metadata", "spec", "status", "data":
		return true
	}
	return false
}

// skipChatter takes the line at the start of buf, whose text starts at buf[at], and reports whether it was chatter.
func (s *splitter) skipChatter(at int) bool {
	if first, second := s.buf[at], s.buf[min(at+1, len(s.buf)-1)]; first == '{' || first == '[' && (second < 'a' || second > 'z') {
		return false // JSON, whose line may be the whole input
	}
	line := s.lineAt(0)
	if plainlyYAML(line[at:]) {
		return false
	}
	c := chatterIn(line[at:])
	if c == nil {
		return false
	}
	if s.firstChatter == 0 {
		s.firstChatter = s.line
	}
	if c.skip == nil {
		s.take(len(line))
	} else {
		c.skip(s, line[:at])
	}
	return true
}

// takeLine removes a line, and returns it.
func (s *splitter) takeLine() []byte { return s.take(len(s.lineAt(0))).data }

// skipCommand takes a prompt, and the lines on which its command goes on.
func (s *splitter) skipCommand([]byte) {
	if bytes.Contains(s.lineAt(0), []byte("<<")) {
		s.fail(shellScript) // the shell would expand the text that follows, and the command may name its namespace
		return
	}
	for more := true; more; {
		more = bytes.HasSuffix(s.takeLine(), []byte("\\\n"))
	}
}

func (s *splitter) skipValues(margin []byte) {
	for s.has(0) && !endOfValues.Match(bytes.TrimPrefix(s.lineAt(0), margin)) {
		s.takeLine()
	}
}

// skipNotes takes a chart's notes, which are free text up to the end of Helm's output. Nothing marks
// that end, so an object that is not plainly an example in them, or part of the next output, is an error.
func (s *splitter) skipNotes(margin []byte) {
	first, separated := s.line, false
	for ; s.has(0); s.takeLine() {
		line := bytes.TrimPrefix(s.lineAt(0), margin)
		if endOfNotes.Match(line) {
			return
		}
		if separated = separated || isSeparator(line); separated {
			line = bytes.TrimLeft(line, " -")
		}
		if startOfObject.Match(line) {
			s.fail(fmt.Sprintf("this object may be an example in Helm's NOTES, which start on line %d; remove them, as --hide-notes does", first))
			return
		}
	}
}

// A release is the namespace that Helm's output names, and the line.
type release struct {
	namespace string
	line      int
}

func (s *splitter) noteRelease([]byte) {
	line := s.line
	_, name, _ := bytes.Cut(s.takeLine(), []byte(":"))
	if namespace := shorten(bytes.TrimSpace(name)); namespace != metav1.NamespaceDefault {
		s.release = release{namespace, line}
	}
}

// warn says so if Helm would put objects in another namespace than they are read into.
func (r release) warn(results []*result) {
	for _, res := range results {
		for _, o := range res.objects {
			if kind := kube.KindOf(o.Value); kind != nil && kind.Namespaced && o.Value.(kube.Object).GetNamespace() == "" {
				res.warnings = append(res.warnings, *problemAt(r.line, 0, fmt.Sprintf(
					"objects that name no namespace are taken to be in default; to put them in the release's, give -n %s", r.namespace)))
				return
			}
		}
	}
}
