// Package manifest reads Kubernetes YAML and JSON as people save it, and gives
// typed objects that know their file and line.
//
// It takes what kubectl takes: several documents, lists, concatenated JSON,
// anchors and merge keys, any line ending, UTF-8 and UTF-16. Where YAML is
// ambiguous it decides as kubectl does. The lines that Helm, kubectl and a
// shell's prompt put among the documents are passed over. Kinds that do not bear
// on scheduling are skipped. Objects come out as they were written, with no
// defaults and no validation: package admit does that.
//
// [Parse] and [Load] serve most needs. A [Reader] also gives positions and
// warnings, and streams dumps of any real size on every processor.
package manifest

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// An Object is an API object and the place where it was written.
type Object struct {
	// Value is a typed pointer, such as *corev1.Pod or *config.Configuration.
	Value    runtime.Object
	Position Position

	fields []place
}

// A File is what one input held.
type File struct {
	// Objects are in the order of the input, with lists flattened.
	Objects []Object
	// Warnings name the unknown and repeated fields of objects that a person wrote.
	Warnings []Problem
	// Skipped counts, by kind, the objects that do not bear on scheduling.
	Skipped map[string]int
}

// Parse returns the objects in text. Its error is a [Problems].
func Parse(text string) ([]runtime.Object, error) {
	file, err := Reader{}.Read("", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return file.values(), nil
}

// Load returns the objects in the given files and folders, in the order of
// [Files]. Its error is a [Problems] that covers every file.
func Load(paths ...string) ([]runtime.Object, error) {
	names, err := Files(paths...)
	if err != nil {
		return nil, err
	}
	var objects []runtime.Object
	var all Problems
	for _, name := range names {
		in, err := os.Open(name)
		if err != nil {
			all = append(all, fileProblem(name, err))
			continue
		}
		file, err := Reader{}.Read(name, in)
		in.Close()
		problems, _ := errors.AsType[Problems](err)
		objects, all = append(objects, file.values()...), append(all, problems...)
	}
	if len(all) > 0 {
		return nil, all
	}
	return objects, nil
}

// Files replaces each folder among paths by the .yaml, .yml and .json files in
// and below it, in lexical order, leaving out names that start with a dot.
// A folder without such files is an error. The error is a [Problems].
func Files(paths ...string) ([]string, error) {
	var names []string
	var problems Problems
	for _, path := range paths {
		found, err := filesAt(path)
		if err != nil {
			problems = append(problems, fileProblem(path, err))
		}
		names = append(names, found...)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return names, nil
}

func filesAt(root string) ([]string, error) {
	info, err := os.Stat(root)
	if err != nil || !info.IsDir() {
		return []string{root}, err
	}
	var names []string
	// The trailing separator makes the walk enter a root that is a symbolic link.
	root += string(filepath.Separator)
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		extension := strings.ToLower(filepath.Ext(path))
		if !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, extension) {
			names = append(names, path)
		}
		return nil
	})
	if err == nil && len(names) == 0 {
		err = errors.New("the folder holds no .yaml, .yml or .json file")
	}
	return names, err
}

func fileProblem(name string, err error) Problem {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		name, err = cmp.Or(name, pathErr.Path), pathErr.Err
	}
	return Problem{Position: Position{File: name}, Message: err.Error()}
}

func (f *File) values() []runtime.Object {
	values := make([]runtime.Object, len(f.Objects))
	for i, o := range f.Objects {
		values[i] = o.Value
	}
	return values
}
