package config

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the reference in docs/configuration.md")

const (
	manualPath   = "../../docs/configuration.md"
	manualMarker = "<!-- The rest is generated: go test ./internal/config -run Manual -update -->\n"
)

func TestManualIsCurrent(t *testing.T) {
	page, err := os.ReadFile(manualPath)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(page), manualMarker)
	want := prose + manualMarker + keyReference()
	if *update {
		if err := os.WriteFile(manualPath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Error("docs/configuration.md is stale; run this test with -update")
	}
}

// A key in the table that nothing reads would be documented, and reported as having no effect.
func TestEveryHonouredKeyIsRead(t *testing.T) {
	const base = "clusters=A,B\nbootstrap.servers=x:1\nA->B.enabled=true\nkferry.offsets=identical\nsecurity.protocol=SASL_SSL\n" +
		"A.schema.registry.url=https://a\nB.schema.registry.url=https://b\n"
	values := map[string]string{"kferry.schemas.enabled": "true"} // for those with no default that may not be empty
	prefixes := map[scope]string{scopeFlowOnly: "A->B.", scopeWorker: "B.", scopeConsumer: "A.consumer.", scopeCluster: "A."}
	for _, row := range knownKeys().all {
		if row.treatment != honoured || strings.Contains(row.name, "*") {
			continue
		}
		name := prefixes[row.scope] + row.name
		file, err := Parse("f", []byte(name+"="+cmp.Or(row.fallback, values[row.name])+"\n"+base), Options{})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if slices.ContainsFunc(file.Warnings, func(w Warning) bool { return w.Key == name && w.Kind != Suspicious }) && !strings.Contains(base, name+"=") {
			t.Errorf("%s: %v", name, file.Warnings)
		}
	}
}

func keyReference() string {
	scopes := map[scope]string{
		scopeTop: "top", scopeFlow: "flow", scopeFlowOnly: "flow only", scopeWorker: "worker",
		scopeStorage: "storage", scopeConnection: "connection", scopeConsumer: "consumer", scopeClient: "client", scopeCluster: "cluster",
	}
	var out strings.Builder
	table := func(title, header string, keys []key, cells func(key) []string) {
		fmt.Fprintf(&out, "\n### %s\n\n| %s |\n|%s\n", title, header, strings.Repeat("---|", 1+strings.Count(header, "|")))
		for i := 0; i < len(keys); {
			// Neighbours that say the same share a row.
			first, names := keys[i], []string{}
			for ; i < len(keys) && slices.Equal(cells(keys[i]), cells(first)); i++ {
				names = append(names, code(keys[i].name))
			}
			row := append([]string{strings.Join(names, ", ")}, cells(first)...)
			for j := range row {
				row[j] = strings.ReplaceAll(row[j], "|", `\|`)
			}
			fmt.Fprintf(&out, "| %s |\n", strings.Join(row, " | "))
		}
	}
	for _, s := range honouredSections() {
		table(s.title, "Key | Scope | Default | Meaning", s.keys, func(k key) []string { return []string{scopes[k.scope], code(k.fallback), k.about} })
	}
	table("Refused", "Key | Accepted value | Why, and what to do", refusedKeys(), func(k key) []string { return []string{code(k.fallback), k.about} })
	table("Accepted, but not needed", "Keys | Why", unneededKeys(), func(k key) []string { return []string{k.about} })
	return out.String()
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}
