package shell

import (
	"io"
	"strings"
)

// asInput returns text as a command's standard input.
func asInput(text string) (io.ReadWriteCloser, error) {
	return file{Reader: strings.NewReader(text)}, nil
}
