package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var update = flag.Bool("update", false, "rewrite the reference in docs/commands.md")

const (
	manualPath   = "../../docs/commands.md"
	manualMarker = "<!-- The rest is generated: go test ./internal/cli -run Manual -update -->\n"
)

func TestManualIsCurrent(t *testing.T) {
	page, err := os.ReadFile(manualPath)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(page), manualMarker)
	want := prose + manualMarker + commandReference(newRoot())
	if *update {
		if err := os.WriteFile(manualPath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Error("docs/commands.md is stale; run this test with -update")
	}
}

func commandReference(root *cobra.Command) string {
	var out strings.Builder
	out.WriteString("\n| Command | Does |\n|---|---|\n")
	for _, cmd := range root.Commands() {
		fmt.Fprintf(&out, "| [`%s`](#%[1]s) | %s |\n", cmd.Name(), cmd.Short)
	}
	fmt.Fprintf(&out, "\nAll of them take:\n\n```\n%s```\n", root.PersistentFlags().FlagUsages())
	for _, cmd := range root.Commands() {
		fmt.Fprintf(&out, "\n## %s\n\n```\nkferry %s\n\n%s```\n", cmd.Name(), cmd.Use, cmd.LocalFlags().FlagUsages())
		if cmd.Long != "" {
			fmt.Fprintf(&out, "\n%s\n", cmd.Long)
		}
	}
	return out.String()
}
