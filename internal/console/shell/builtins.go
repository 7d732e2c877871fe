package shell

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/podfit/podfit/internal/kube/words"
)

// builtins are the commands that need the shell's insides.
func (s *Shell) builtins() map[string]Command {
	return map[string]Command{
		"sh": s.shCommand, "bash": s.shCommand,
		"wait": s.waitCommand, "kill": s.killCommand, "jobs": s.jobsCommand,
		"type": s.typeCommand, "which": s.typeCommand,
	}
}

// reparsing are the builtins to which the interpreter would give code that has not been rewritten.
var reparsing = []string{"eval", "source", ".", "alias", "unalias", "trap"}

// absent are the builtins that the interpreter knows by name only.
var absent = strings.Fields("bg bind caller compgen complete compopt disown fc fg logout newgrp suspend times ulimit")

// absentOptions match the options of bash's builtins that the interpreter lacks.
var absentOptions = map[string]*regexp.Regexp{
	"read":      regexp.MustCompile(`^-[rsa]*[eitu]`),
	"mapfile":   regexp.MustCompile(`^-t*[nOsuCc]`),
	"readarray": regexp.MustCompile(`^-t*[nOsuCc]`),
}

var promptOption = regexp.MustCompile(`^-[rsa]*p$`)

// call sees every command first, and takes over those that the interpreter would get wrong here.
func (s *Shell) call(ctx context.Context, args []string) ([]string, error) {
	for _, arg := range args {
		s.charge(len(arg) + 1)
	}
	if s.Pacer != nil && !strings.HasPrefix(args[0], mark) {
		if s.Pacer.Command(); s.run.ctx.Err() != nil {
			return nil, s.step()
		}
	}
	if s.current.runner.Funcs[args[0]] != nil {
		return args, nil
	}
	isPrefix := func(word string) bool { return word == "command" || word == "builtin" }
	for len(args) > 1 && isPrefix(args[0]) && (isPrefix(args[1]) || args[1] == "--" || s.overrides(args[1])) {
		if args = args[1:]; args[0] == "--" {
			args[0] = "command"
		}
	}
	name, rest := args[0], args[1:]
	switch {
	case name == "eval":
		return s.evaluate(ctx, "eval", strings.Join(rest, " "), nil), nil
	case (name == "source" || name == ".") && len(rest) > 0:
		script, err := s.read(ctx, rest[0])
		if err != nil {
			return refuse(ctx, "%v", err), nil
		}
		return s.evaluate(ctx, rest[0], script, rest[1:]), nil
	case name == "alias":
		return s.evaluate(ctx, name, aliasFunctions(rest), nil), nil
	case name == "unalias":
		return append([]string{"unset", "-f"}, rest...), nil
	case name == "trap":
		return trapArgs(rest), nil
	case name == "printf" && len(rest) > 0:
		if rest[0] == "--" {
			rest = rest[1:]
		} else if len(rest[0]) > 1 && rest[0][0] == '-' {
			return refuse(ctx, "printf: the option %s is not supported", rest[0]), nil
		}
		if len(rest) > 0 {
			if err := s.checkPrintf(rest[0], rest[1:]); err != nil {
				return refuse(ctx, "printf: %v", err), nil
			}
		}
		if s.run.stopped != nil {
			return []string{"false"}, nil
		}
		return append([]string{name}, rest...), nil
	case name == "set" && s.current.lenient:
		return append([]string{callSet}, rest...), nil
	case slices.Contains(absent, name):
		return refuse(ctx, "%s is not supported", name), nil
	case absentOptions[name] != nil && slices.ContainsFunc(rest, absentOptions[name].MatchString):
		return refuse(ctx, "%s: %s is not supported", name, rest[slices.IndexFunc(rest, absentOptions[name].MatchString)]), nil
	case name == "read":
		// The interpreter would write the prompt to standard output.
		if i := slices.IndexFunc(rest, promptOption.MatchString); i >= 0 && i+1 < len(rest) {
			fmt.Fprint(interp.HandlerCtx(ctx).Stderr, rest[i+1])
			return slices.Concat(args[:i+2], []string{""}, rest[i+2:]), nil
		}
	case name == "break" || name == "continue":
		s.current.leaving, _ = strconv.Atoi(append(rest, "1")[0])
	case name == "return" && len(rest) == 0:
		return []string{name, strconv.Itoa(interp.HandlerCtx(ctx).LastExitStatus)}, nil // the interpreter would return 0
	case name == "shift" && len(rest) > 0 && strings.HasPrefix(rest[0], "-"):
		return refuse(ctx, "shift: %s: shift count out of range", rest[0]), nil
	case name == "test" || name == "[" && len(rest) > 0:
		if name == "[" {
			rest = rest[:len(rest)-1]
		}
		if err := checkTest(rest); err != nil {
			refuse(ctx, "%s: %v", name, err)
			return []string{callRefused}, nil
		}
	case name == "pwd":
		return []string{name}, nil // -P would look on the disk
	case name == "command" && len(rest) > 0 && rest[0] == "-v":
		return append([]string{"which"}, rest[1:]...), nil
	case s.commands[name] != nil && interp.IsBuiltin(name) || slices.Contains(reparsing, name):
		return append([]string{mark + name}, rest...), nil
	}
	return args, nil
}

// refuse prints an error, and returns a call that fails.
func refuse(ctx context.Context, format string, args ...any) []string {
	fmt.Fprintf(interp.HandlerCtx(ctx).Stderr, format+"\n", args...)
	return []string{"false"}
}

func (s *Shell) overrides(name string) bool {
	return slices.Contains(reparsing, name) || slices.Contains([]string{"printf", "test", "["}, name) || s.commands[name] != nil && interp.IsBuiltin(name)
}

// evaluate loads a script and returns the call that runs it in the current shell.
func (s *Shell) evaluate(ctx context.Context, name, script string, params []string) []string {
	if s.load(interp.HandlerCtx(ctx).Stderr, name, script) != 0 {
		return []string{"false"}
	}
	return append([]string{callLoaded}, params...)
}

func (s *Shell) load(stderr io.Writer, name, script string) int {
	lines, err := s.compile(name, script)
	if err != nil {
		fmt.Fprintf(stderr, "sh: %v\n", err)
		return StatusSyntax
	}
	s.loaded.Stmts = nil
	for _, line := range lines {
		s.loaded.Stmts = append(s.loaded.Stmts, line.Stmts...)
	}
	return 0
}

// aliasFunctions defines each alias as a function, which unlike the interpreter's aliases may hold a pipe.
func aliasFunctions(definitions []string) string {
	var script strings.Builder
	for _, definition := range definitions {
		name, body, ok := strings.Cut(definition, "=")
		if !ok {
			return "echo 'alias: usage: alias NAME=TEXT' >&2; false"
		}
		if first, _, _ := strings.Cut(body, " "); first == name {
			body = "command " + body
		}
		fmt.Fprintf(&script, "%s() { %s \"$@\"; }\n", name, body)
	}
	return script.String()
}

// trapArgs sends a trap's code through eval, and drops the signals, which a script here never receives.
func trapArgs(args []string) []string {
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) < 2 {
		return append([]string{"trap"}, args...)
	}
	code := args[0]
	if code != "" && code != "-" {
		code = "eval " + words.Command(code)
	}
	out := []string{"trap", code}
	for _, event := range args[1:] {
		switch strings.TrimPrefix(event, "SIG") {
		case "INT", "TERM", "HUP", "QUIT":
		case "0":
			out = append(out, "EXIT")
		default:
			out = append(out, event)
		}
	}
	if len(out) == 2 {
		return []string{"true"}
	}
	return out
}

var shOptions = regexp.MustCompile(`^-[euxc]+$`)

func (s *Shell) shCommand(p *Process) int {
	args, inline := p.Args[1:], false
	var options []string
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		if !shOptions.MatchString(args[0]) {
			p.Failf("%s is not supported; supported: -c, -e, -u, -x", args[0])
			return StatusSyntax
		}
		inline = inline || strings.Contains(args[0], "c")
		if option := strings.ReplaceAll(args[0], "c", ""); option != "-" {
			options = append(options, option)
		}
	}
	switch {
	case inline && len(args) == 0:
		p.Failf("-c: option requires an argument")
		return StatusSyntax
	case inline:
		return s.runScript(p, "", args[0], slices.Concat(options, []string{"--"}, args[min(2, len(args)):]), false)
	case len(args) == 0:
		return s.runFile(p, "-", nil, options)
	}
	return s.runFile(p, args[0], args[1:], options)
}

func (s *Shell) runFile(p *Process, name string, args, options []string) int {
	script, err := p.ReadFile(name)
	if err != nil {
		fmt.Fprintf(p.Stderr, "sh: %s: %v\n", name, err)
		return StatusNotFound
	}
	if slices.Contains(script, 0) {
		fmt.Fprintf(p.Stderr, "sh: %s: not a script, and the console starts no programs\n", name)
		return StatusNotFound - 1
	}
	return s.runScript(p, name, string(script), slices.Concat(options, []string{"--"}, args), false)
}

// runScript runs a script in a shell of its own. A subshell sees all variables and functions, another shell only what is exported.
func (s *Shell) runScript(p *Process, name, script string, params []string, subshell bool) int {
	lines, err := s.compile(name, script)
	if err != nil {
		fmt.Fprintf(p.Stderr, "sh: %v\n", err)
		return StatusSyntax
	}
	vars := maps.Collect(p.env.Each)
	maps.DeleteFunc(vars, func(_ string, v expand.Variable) bool { return !subshell && !v.Exported })
	t, caller, callerName, scope := s.current, s.current.runner, s.current.script, s.current.scope
	t.runner, t.script = s.newRunner(p, vars, params), cmp.Or(name, callerName)
	conditions, lenient := t.conditions, t.lenient
	t.conditions, t.lenient = 0, false
	defer func() {
		t.runner, t.script, t.scope, t.conditions, t.lenient = caller, callerName, scope, conditions, lenient
	}()
	if subshell {
		maps.Copy(t.runner.Funcs, caller.Funcs)
	}
	status := s.interpret(t.runner, lines)
	if !t.runner.Exited() {
		s.exitTrap(t.runner)
	}
	return status
}

// typeCommand serves type, which and command -v.
func (s *Shell) typeCommand(p *Process) (status int) {
	for _, name := range p.Args[1:] {
		var what string
		switch {
		case syntax.IsKeyword(name):
			what = "a shell keyword"
		case s.current.runner.Funcs[name] != nil:
			what = "a function"
		case interp.IsBuiltin(name):
			what = "a shell builtin"
		case s.commands[name] != nil:
			what = "built into the console"
		case p.Args[0] == "type":
			status = p.Failf("%s: not found", name)
			continue
		default:
			status = 1
			continue
		}
		if p.Args[0] == "type" {
			name += " is " + what
		}
		fmt.Fprintln(p.Stdout, name)
	}
	return status
}
