package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/manifest"
)

// A Source is one input: a stream of manifests, or objects that are already decoded.
type Source struct {
	// Name stands in positions.
	Name string
	// Open is called once. An error from Close counts as one from reading.
	Open func() (io.ReadCloser, error)

	// Unseen is set for text that the user cannot open, in which lines would mean nothing.
	Unseen bool
	// Required makes it an error if there is not a byte to read. Otherwise a blank source gets a warning, unless it is Unseen.
	Required bool

	objects []runtime.Object
}

// Stream returns the source that reads in.
func Stream(name string, in io.Reader) Source {
	return Source{Name: name, Open: func() (io.ReadCloser, error) { return io.NopCloser(in), nil }}
}

// Text returns the source that holds text.
func Text(name, text string) Source {
	return Source{Name: name, Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }}
}

// Objects returns the source that holds objects, which have no positions. A list stands for its items.
func Objects(objects ...runtime.Object) Source { return Source{objects: objects} }

// Paths returns a source for each of [manifest.Files]. A path that is at fault
// gives a source that fails to open, so that it is listed among the other errors.
func Paths(paths ...string) []Source {
	var sources []Source
	for _, path := range paths {
		names, err := manifest.Files(path)
		if err != nil {
			sources = append(sources, Source{Name: path, Open: func() (io.ReadCloser, error) { return nil, err }})
		}
		for _, name := range names {
			sources = append(sources, Source{Name: name, Open: func() (io.ReadCloser, error) { return os.Open(name) }})
		}
	}
	return sources
}

func (s Source) read(ctx context.Context, reader manifest.Reader) (*manifest.File, manifest.Problems) {
	file := &manifest.File{}
	if s.Open == nil {
		var problems manifest.Problems
		for i, obj := range s.objects {
			items, err := kube.Unwrap(nil, obj)
			if err != nil {
				problems = append(problems, s.problems(fmt.Errorf("object %d: %w", i, err))...)
				continue
			}
			for _, item := range items {
				file.Objects = append(file.Objects, s.object(item))
			}
		}
		return file, problems
	}
	in, err := s.Open()
	if err != nil {
		return file, s.problems(err)
	}
	seen := &contents{in: in, stopped: ctx.Err}
	file, err = reader.Read(s.Name, seen)
	const empty = "empty; did the command that writes it fail?"
	switch {
	case err != nil || seen.text:
	case s.Required && !seen.bytes:
		err = errors.New(empty)
	case !s.Unseen:
		file.Warnings = s.problems(errors.New(empty))
	}
	problems := append(s.problems(err), s.problems(in.Close())...)
	if s.Unseen {
		for i, o := range file.Objects {
			file.Objects[i] = s.object(o.Value)
		}
		for i := range problems {
			problems[i].Position = manifest.Position{File: s.Name}
		}
	}
	return file, problems
}

// contents notes whether what is read through it has any bytes, and any text.
type contents struct {
	in          io.Reader
	stopped     func() error
	bytes, text bool
}

// noText has the bytes of white space and of byte order marks, in every encoding that is read.
const noText = " \t\r\n\x00\xef\xbb\xbf\xfe\xff"

func (c *contents) Read(p []byte) (int, error) {
	if err := c.stopped(); err != nil {
		return 0, err
	}
	n, err := c.in.Read(p)
	c.bytes = c.bytes || n > 0
	c.text = c.text || slices.ContainsFunc(p[:n], func(b byte) bool { return strings.IndexByte(noText, b) < 0 })
	return n, err
}

func (s Source) object(value runtime.Object) manifest.Object {
	return manifest.Object{Value: value, Position: manifest.Position{File: s.Name}}
}

func (s Source) problems(err error) manifest.Problems {
	if err == nil {
		return nil
	}
	if problems, ok := errors.AsType[manifest.Problems](err); ok {
		return problems
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == s.Name {
		err = pathErr.Err
	}
	return manifest.Problems{{Position: manifest.Position{File: s.Name}, Message: err.Error()}}
}
