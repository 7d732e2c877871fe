package shell

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	directive          = regexp.MustCompile(`%[-+ #0']*([\d*]*)(?:\.[\d*]*)?(?s:.?)`)
	supportedDirective = regexp.MustCompile(`^%(?:[%bc]|-?(?:[1-9]\d*)?s|[-+ ]?\d*[di]|-?\d*[uox])$`)
)

// checkPrintf refuses what the interpreter's printf would get wrong, and charges for the output beforehand,
// since nothing can stop that command once it has begun.
func (s *Shell) checkPrintf(format string, args []string) error {
	const maxWidth = 9_999_999 // of package fmt
	var verbs []byte
	size := len(format)
	for rest := format; strings.Contains(rest, "%"); {
		at := directive.FindStringSubmatchIndex(rest)
		text := rest[at[0]:at[1]]
		if !supportedDirective.MatchString(text) {
			return fmt.Errorf("%s is not supported; supported: %%s %%d %%i %%u %%o %%x with a width, %%b and %%c", text)
		}
		if width := rest[at[2]:at[3]]; width != "" {
			n, _ := strconv.ParseInt(width, 10, 32) // the largest, if it is larger
			if n > maxWidth {
				return fmt.Errorf("%s is not supported: it is wider than %d, the limit", text, maxWidth)
			}
			size = min(size+int(n), maxText+1)
		}
		if rest = rest[at[1]:]; text != "%%" {
			verbs = append(verbs, text[len(text)-1])
		}
	}
	s.charge(size)
	if len(verbs) == 0 {
		return nil
	}
	for i, arg := range args {
		if i > 0 && i%len(verbs) == 0 && s.run.stopped == nil {
			s.charge(size) // the format is used again
		}
		if arg != "" && !slices.Contains([]byte("sbc"), verbs[i%len(verbs)]) {
			if _, err := strconv.ParseInt(arg, 0, 64); err != nil {
				return fmt.Errorf("%s: invalid number; anything but an integer is not supported", arg)
			}
		}
	}
	return nil
}
