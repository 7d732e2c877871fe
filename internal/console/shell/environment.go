package shell

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"mvdan.cc/sh/v3/expand"
)

// environment lies beneath a script's own variables: those it inherits, and those computed when read.
type environment struct {
	shell *Shell
	vars  map[string]expand.Variable
	ready bool // the interpreter has been set up
}

const shellPID = 1000

func (e *environment) Get(name string) expand.Variable {
	s := e.shell
	var n int
	switch name {
	case "TMPDIR":
		if e.ready {
			return e.vars[name]
		}
		// The interpreter makes and opens real named pipes in the folder that it finds here when it
		// is set up. No system accepts a path with a NUL, so that can never succeed.
		return text(filepath.VolumeName(os.TempDir()) + string(filepath.Separator) + mark)
	case varBegun:
		if s.current.loop.begun {
			n = 1
		}
	case mark + "0":
		return text(cmp.Or(s.current.script, "sh"))
	case varLeaving:
		n = s.current.leaving
	case varPiped:
		n = s.current.piped[len(s.current.piped)-1]
	case mark + "RANDOM":
		n = s.random.IntN(1 << 15)
	case mark + "SRANDOM":
		n = int(s.random.Int32())
	case mark + "$":
		n = shellPID
	case mark + "PPID":
		n = 1
	case mark + "!":
		if s.lastJob == 0 {
			return expand.Variable{}
		}
		n = shellPID + s.lastJob
	case "SECONDS":
		n = int(s.Clock.Now().Sub(s.started) / time.Second)
	default:
		return e.vars[name]
	}
	return text(strconv.Itoa(n))
}

func (e *environment) Each(yield func(string, expand.Variable) bool) { maps.All(e.vars)(yield) }

func text(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}
