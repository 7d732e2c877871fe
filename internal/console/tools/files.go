package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/console/vfs"
)

func ls(c *call) {
	long, all, almostAll, asFile := c.flag("l", "long"), c.flag("a", "all"), c.flag("A", "almost-all"), c.flag("d", "directory")
	c.flag("1", "one-per-line")
	names := c.parse(0)
	if len(names) == 0 {
		names = []string{"."}
	}
	show := func(name string, info fs.FileInfo) {
		if *long {
			name = fmt.Sprintf("%s %8d %s", info.Mode(), info.Size(), name)
		}
		c.println(name)
	}
	slices.Sort(names)
	var folders []string
	gap := ""
	for _, name := range names {
		switch info, err := c.FS.Stat(c.Abs(name)); {
		case err != nil:
			c.fail("cannot access '%s': %v", name, err)
			c.status = statusUsage
		case info.IsDir() && !*asFile:
			folders = append(folders, name)
		default:
			show(name, info)
			gap = "\n"
		}
	}
	for _, folder := range folders {
		if len(names) > 1 {
			c.print(gap + folder + ":\n")
			gap = "\n"
		}
		var children []string
		if *all {
			children = []string{".", ".."}
		}
		entries, _ := c.FS.ReadDir(c.Abs(folder)) // it is a folder
		for _, entry := range entries {
			if *all || *almostAll || !strings.HasPrefix(entry.Name(), ".") {
				children = append(children, entry.Name())
			}
		}
		for _, child := range children {
			if info, err := c.FS.Stat(path.Join(c.Abs(folder), child)); err == nil {
				show(child, info)
			}
		}
	}
}

// forEach applies f to each operand's path, and reports its errors as "cannot VERB 'NAME'".
func (c *call) forEach(verb string, need int, f func(abs string) error) {
	for _, name := range c.parse(need) {
		if err := f(c.Abs(name)); err != nil {
			c.fail("cannot %s '%s': %v", verb, name, err)
		}
	}
}

func rm(c *call) {
	force, recursive, alias := c.flag("f", "force"), c.flag("r", "recursive"), c.flag("R", "Recursive")
	c.forEach("remove", 1, func(name string) error {
		if c.FS.IsDir(name) && !*recursive && !*alias {
			return vfs.ErrIsDir
		}
		if err := c.FS.Remove(name); !*force || !errors.Is(err, vfs.ErrNotExist) {
			return err
		}
		return nil
	})
}

func mkdir(c *call) {
	parents := c.flag("p", "parents")
	c.forEach("create directory", 1, func(name string) error {
		if *parents {
			return c.FS.MkdirAll(name)
		}
		return c.FS.Mkdir(name)
	})
}

func touch(c *call) {
	c.forEach("touch", 1, func(name string) error {
		if _, err := c.FS.Stat(name); err == nil {
			return nil
		}
		return c.FS.WriteFile(name, nil)
	})
}

// chmod has nothing to change, since any file can be run as a script; so it accepts only the modes that ask for that.
func chmod(c *call) {
	if len(c.Args) < 2 || !slices.Contains([]string{"+x", "u+x", "a+x", "700", "755", "0755"}, c.Args[1]) {
		fatalf("files have no modes here; only +x is accepted")
	}
	c.Args = slices.Delete(c.Args, 1, 2)
	c.forEach("access", 1, func(name string) error {
		_, err := c.FS.Stat(name)
		return err
	})
}

func mktemp(c *call) {
	folder := c.flag("d", "directory")
	if len(c.parse(0)) > 0 {
		fatalf("a template is not supported")
	}
	for n := 1; ; n++ {
		name := fmt.Sprintf("/tmp/tmp.podfit%04d", n)
		if _, err := c.FS.Stat(name); err == nil {
			continue
		}
		c.println(name)
		if *folder {
			check(c.FS.Mkdir(name))
		} else {
			check(c.FS.WriteFile(name, nil))
		}
		return
	}
}

func tee(c *call) {
	add := c.flag("a", "append")
	data, _ := c.ReadFile("-")
	c.forEach("write", 0, func(name string) error {
		switch {
		case name == "/dev/stderr":
			_, err := c.Stderr.Write(data)
			return err
		case *add:
			return c.FS.Append(name, data)
		}
		return c.FS.WriteFile(name, data)
	})
	c.print(string(data))
}

// copyFiles serves cp and mv, for files.
func copyFiles(c *call) {
	c.flag("f", "force")
	names := c.parse(2)
	sources, target := names[:len(names)-1], names[len(names)-1]
	into := c.FS.IsDir(c.Abs(target))
	if len(sources) > 1 && !into {
		c.fail("target '%s': %v", target, vfs.ErrNotDir)
		return
	}
	c.each(sources, func(name, text string) {
		from, to := c.Abs(name), c.Abs(target)
		if into {
			to = path.Join(to, path.Base(from))
		}
		if from == to {
			c.fail("'%s' and '%s' are the same file", name, target)
		} else if err := c.FS.WriteFile(to, []byte(text)); err != nil {
			c.fail("cannot create regular file '%s': %v", target, err)
		} else if c.Args[0] == "mv" {
			_ = c.FS.Remove(from) // it has just been read
		}
	})
}

func basename(c *call) {
	args := c.parse(1)
	base := path.Base(args[0])
	if len(args) > 1 && base != args[1] {
		base = strings.TrimSuffix(base, args[1])
	}
	c.println(base)
}

func dirname(c *call) {
	for _, arg := range c.parse(1) {
		c.println(path.Dir(path.Clean(arg)))
	}
}
