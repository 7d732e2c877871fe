// Package vfs is the console's file system: files in memory, laid over an
// optional host file system that is only ever read.
package vfs

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Limits on what a script may keep.
const (
	MaxBytes   = 256 << 20 // of all files in memory, and of one file read from the host
	MaxEntries = 10_000    // files and folders in memory
	maxPath    = 4096
)

// An Error is a failure in the words of the C library, as Unix tools print it.
type Error string

func (e Error) Error() string { return string(e) }

// The failures that callers tell apart.
const (
	ErrNotExist Error = "No such file or directory"
	ErrExist    Error = "File exists"
	ErrIsDir    Error = "Is a directory"
	ErrNotDir   Error = "Not a directory"
	errDenied   Error = "Permission denied"
	errNoSpace  Error = "No space left on device"
	errLongName Error = "File name too long"
)

var errFull = Error(fmt.Sprintf("%s (the limit is %d files and %d MiB)", errNoSpace, MaxEntries, MaxBytes>>20))

// An FS holds files by absolute, slash-separated path.
type FS struct {
	host    fs.FS
	entries map[string]entry
	size    int
}

type entry struct {
	data    []byte
	dir     bool
	removed bool // hides the host's file, and all below it
	opaque  bool // a folder made where one was removed: the host's files stay hidden
}

// New returns a file system holding /tmp. host, rooted at "/", may be nil.
func New(host fs.FS) *FS {
	return &FS{host: host, entries: map[string]entry{"/": {dir: true}, "/tmp": {dir: true}}}
}

// Abs resolves name against the folder dir.
func Abs(dir, name string) string {
	slashed := func(s string) string { return filepath.ToSlash(s[len(filepath.VolumeName(s)):]) }
	if name = slashed(name); path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join("/", slashed(dir), name)
}

// onHost returns the host's name for a path, unless a removal hides it.
func (f *FS) onHost(name string) (string, bool) {
	if f.host == nil {
		return "", false
	}
	for p := name; p != "/"; p = path.Dir(p) {
		if e, ok := f.entries[p]; ok && (!e.dir || e.opaque) {
			return "", false
		}
	}
	return path.Clean("." + name), true
}

// Stat describes a file or folder.
func (f *FS) Stat(name string) (fs.FileInfo, error) {
	if e, ok := f.entries[name]; ok && !e.removed {
		return info{path.Base(name), int64(len(e.data)), e.dir}, nil
	}
	if hostName, ok := f.onHost(name); ok {
		if i, err := fs.Stat(f.host, hostName); err == nil {
			return i, nil
		}
	}
	return nil, ErrNotExist
}

// IsDir reports whether name is a folder.
func (f *FS) IsDir(name string) bool {
	i, err := f.Stat(name)
	return err == nil && i.IsDir()
}

// ReadFile returns a file's bytes, which the caller must not change.
func (f *FS) ReadFile(name string) ([]byte, error) {
	if name == "/dev/null" {
		return nil, nil
	}
	i, err := f.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case i.IsDir():
		return nil, ErrIsDir
	case !i.Mode().IsRegular(): // a device or a pipe might never end
		return nil, errDenied
	}
	if e, ok := f.entries[name]; ok {
		return slices.Clip(e.data), nil
	}
	hostName, _ := f.onHost(name)
	file, err := f.host.Open(hostName)
	if err != nil {
		return nil, errDenied
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, Error(fmt.Sprintf("File too large (the limit is %d MiB)", MaxBytes>>20))
	}
	return data, err
}

// ReadDir lists a folder by name.
func (f *FS) ReadDir(name string) ([]fs.DirEntry, error) {
	if i, err := f.Stat(name); err != nil {
		return nil, err
	} else if !i.IsDir() {
		return nil, ErrNotDir
	}
	found := map[string]fs.DirEntry{}
	if hostName, ok := f.onHost(name); ok {
		list, _ := fs.ReadDir(f.host, hostName) // the folder may exist in memory only
		for _, e := range list {
			found[e.Name()] = e
		}
	}
	for p, e := range f.entries {
		if base := path.Base(p); p != name && path.Dir(p) == name {
			found[base] = fs.FileInfoToDirEntry(info{base, int64(len(e.data)), e.dir})
			if e.removed {
				delete(found, base)
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) }), nil
}

// WriteFile creates or replaces a file in an existing folder.
func (f *FS) WriteFile(name string, data []byte) error {
	if name == "/dev/null" {
		return nil
	}
	if name == "/dev/full" {
		return errNoSpace
	}
	if f.IsDir(name) {
		return ErrIsDir
	}
	return f.create(name, entry{data: slices.Clone(data)})
}

// Append adds to the end of a file, creating it if need be.
func (f *FS) Append(name string, data []byte) error {
	if e, ok := f.entries[name]; ok && !e.dir && !e.removed {
		return f.put(name, entry{data: append(e.data, data...)})
	}
	old, err := f.ReadFile(name)
	if _, missing := f.Stat(name); err != nil && missing == nil {
		return err
	}
	return f.WriteFile(name, append(old, data...))
}

// Mkdir creates a folder in an existing one.
func (f *FS) Mkdir(name string) error {
	if _, err := f.Stat(name); err == nil {
		return ErrExist
	}
	return f.create(name, entry{dir: true, opaque: f.entries[name].removed})
}

// MkdirAll creates a folder and any missing parents.
func (f *FS) MkdirAll(name string) error {
	if len(name) > maxPath {
		return errLongName
	}
	if f.IsDir(name) {
		return nil
	}
	if err := f.MkdirAll(path.Dir(name)); err != nil {
		return err
	}
	return f.Mkdir(name)
}

// Remove deletes a file, or a folder with its contents. A host file is only hidden.
func (f *FS) Remove(name string) error {
	if _, err := f.Stat(name); err != nil {
		return err
	}
	if name == "/" {
		return errDenied
	}
	for p, e := range f.entries {
		if p == name || strings.HasPrefix(p, name+"/") {
			f.size -= len(e.data)
			delete(f.entries, p)
		}
	}
	if _, err := f.Stat(name); err == nil {
		f.entries[name] = entry{removed: true}
	}
	return nil
}

// Files lists the files in memory by path.
func (f *FS) Files() []string {
	notFile := func(name string) bool { return f.entries[name].dir || f.entries[name].removed }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.entries)), notFile)
}

func (f *FS) create(name string, e entry) error {
	if len(name) > maxPath {
		return errLongName
	}
	if !f.IsDir(path.Dir(name)) {
		return ErrNotExist
	}
	return f.put(name, e)
}

func (f *FS) put(name string, e entry) error {
	old, exists := f.entries[name]
	size := f.size - len(old.data) + len(e.data)
	if size > MaxBytes || !exists && len(f.entries) >= MaxEntries {
		return errFull
	}
	f.entries[name], f.size = e, size
	return nil
}

type info struct {
	name string
	size int64
	dir  bool
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) ModTime() time.Time { return time.Time{} }
func (i info) IsDir() bool        { return i.dir }
func (i info) Sys() any           { return nil }

func (i info) Mode() fs.FileMode {
	if i.dir {
		return fs.ModeDir | 0o755
	}
	return 0o644
}
