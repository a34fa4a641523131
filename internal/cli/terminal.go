package cli

import (
	"fmt"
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

// eraseLines takes back the last lines that were printed.
func eraseLines(count int) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", count)
}

// unwrapped keeps each line of text on one row of a narrow terminal, so that it can be erased.
func unwrapped(text string) string { return "\x1b[?7l" + text + "\x1b[?7h" }

type style string

const (
	bold  style = "1"
	faint style = "2"
	red   style = "31"
	green style = "32"
	cyan  style = "36"
)

type painter func(style, string) string

// painterFor colours text only on a terminal, and unless NO_COLOR is set.
func painterFor(out io.Writer) painter {
	if !isTerminal(out) || os.Getenv("NO_COLOR") != "" {
		return func(_ style, text string) string { return text }
	}
	return func(s style, text string) string { return "\x1b[" + string(s) + "m" + text + "\x1b[0m" }
}
