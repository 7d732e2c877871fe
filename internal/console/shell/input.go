//go:build !js

package shell

import (
	"io"
	"os"
)

// asInput returns text as a command's standard input. The interpreter wants a real file, and
// would copy any other reader into a pipe that it never closes.
func asInput(text string) (io.ReadWriteCloser, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		_, _ = io.WriteString(w, text) // the command need not read it all
		w.Close()
	}()
	return r, nil
}
