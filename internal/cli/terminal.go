package cli

import (
	"io"
	"os"
)

const clearScreen = "\x1b[H\x1b[2J"

// isTerminal reports whether out understands escape sequences.
func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
