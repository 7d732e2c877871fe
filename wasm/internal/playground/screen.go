package playground

type chunk struct {
	Text   string `json:"text"`
	Stderr bool   `json:"stderr,omitempty"`
}

// screenBytes is how much of a step's output is kept: its end, as on a terminal.
const screenBytes = 256 << 10

// A screen collects both streams in the order written. The shell runs one command at a time, so it needs no lock.
type screen struct {
	runs []textRun
	size int
}

type textRun struct {
	text   []byte
	stderr bool
}

type stream struct {
	*screen
	stderr bool
}

func (s stream) Write(text []byte) (int, error) {
	if len(s.runs) == 0 || s.runs[len(s.runs)-1].stderr != s.stderr {
		s.runs = append(s.runs, textRun{stderr: s.stderr})
	}
	last := &s.runs[len(s.runs)-1]
	last.text = append(last.text, text...)
	for s.size += len(text); s.size > screenBytes; {
		first := &s.runs[0]
		cut := min(len(first.text), s.size-screenBytes)
		if first.text, s.size = first.text[cut:], s.size-cut; len(first.text) == 0 {
			s.runs = s.runs[1:]
		}
	}
	return len(text), nil
}

func (s *screen) chunks() (chunks []chunk) {
	for _, run := range s.runs {
		chunks = append(chunks, chunk{string(run.text), run.stderr})
	}
	return chunks
}
