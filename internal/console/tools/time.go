package tools

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var intervalSyntax = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([smhd]?)$`)

func parseInterval(text string) time.Duration {
	m := intervalSyntax.FindStringSubmatch(text)
	if m == nil {
		fatalf("invalid time interval '%s'; give a number with s, m, h or d", text)
	}
	n, _ := strconv.ParseFloat(m[1], 64)
	unit := map[string]time.Duration{"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}[m[2]]
	const longest = 1 << 62 // beyond the clock's limit, and safe to convert
	return time.Duration(min(n*float64(unit), longest))
}

func sleep(c *call) {
	var intervals []time.Duration
	for _, arg := range c.parse(1) {
		intervals = append(intervals, parseInterval(arg))
	}
	for _, d := range intervals {
		c.Sleep(d)
	}
}

func timeout(c *call) {
	const statusTimedOut = 124
	c.flags.SetInterspersed(false)
	args := c.parse(2)
	if d := parseInterval(args[0]); d == 0 {
		c.status = c.Run(args[1:])
	} else if status, ended := c.RunFor(d, args[1:]); ended {
		c.status = status
	} else {
		c.status = statusTimedOut
	}
}

// watch runs a command after each change, until nothing more is due, and prints its output when that differs.
func watch(c *call) {
	interval := c.flags.StringP("interval", "n", "2", "")
	c.flags.SetInterspersed(false)
	args := c.parse(1)
	d := parseInterval(*interval)
	for previous := ""; ; {
		var out strings.Builder
		child := c.Detached()
		child.Stdout, child.Stderr = &out, &out
		child.Run([]string{"sh", "-c", strings.Join(args, " ")})
		if out.String() != previous {
			previous = out.String()
			c.print(fmt.Sprintf("%s  %s\n%s\n", c.Now().UTC().Format(time.TimeOnly), strings.Join(args, " "), previous))
		}
		earliest := c.Now().Add(d)
		if !c.Wait(time.Time{}) {
			return
		}
		c.Sleep(max(0, earliest.Sub(c.Now())))
	}
}

var (
	dateDirective = regexp.MustCompile(`%.`)
	dateLayouts   = map[string]string{
		"%Y": "2006", "%m": "01", "%d": "02", "%e": "_2", "%H": "15", "%M": "04", "%S": "05",
		"%F": time.DateOnly, "%T": time.TimeOnly, "%a": "Mon", "%b": "Jan", "%Z": "MST", "%%": "%",
	}
)

func date(c *call) {
	c.flag("u", "utc")
	args := c.parse(0)
	format, ok := strings.CutPrefix(append(args, "+%a %b %e %T %Z %Y")[0], "+")
	if !ok || len(args) > 1 {
		fatalf("usage: date [+FORMAT]; use sleep to move the clock")
	}
	now := c.Now().UTC()
	var err error
	text := dateDirective.ReplaceAllStringFunc(format, func(directive string) string {
		if directive == "%s" {
			return strconv.FormatInt(now.Unix(), 10)
		}
		if dateLayouts[directive] == "" {
			err = fmt.Errorf("%s is not supported; supported: %%s %%F %%T %%Y %%m %%d %%e %%H %%M %%S %%a %%b %%Z", directive)
		}
		return now.Format(dateLayouts[directive])
	})
	check(err)
	c.println(text)
}

func clearScreen(c *call) {
	c.parse(0)
	c.print("\x1b[H\x1b[2J")
}
