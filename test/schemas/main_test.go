// Package schemas_test checks that schemas move with their records. With the tag kafka, brokers and registries are real.
package schemas_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kferry/kferry/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// mirror is a flow whose clusters have a registry each.
type mirror struct {
	*harness.Flow
	source, target *harness.Registry
}

func newMirror(t *testing.T) mirror {
	t.Helper()
	t.Parallel()
	return mirror{harness.NewFlow(clusters(t)[0], clusters(t)[1]), startRegistry(t), startRegistry(t)}
}

func (m mirror) file(t *testing.T, extra ...string) string {
	t.Helper()
	return m.File(t, append([]string{m.SourceAlias + ".schema.registry.url=" + m.source.URL, m.TargetAlias + ".schema.registry.url=" + m.target.URL}, extra...)...)
}

func (m mirror) start(t *testing.T, extra ...string) (*harness.Worker, string) {
	t.Helper()
	file := m.file(t, extra...)
	return harness.StartWorker(t, file), file
}

// cross has a record of each topic copied, after which the target must have all that the source had.
func (m mirror) cross(t *testing.T, topics ...string) {
	t.Helper()
	for _, topic := range topics {
		m.Fill(t, topic, 1)
	}
	m.WaitCopy(t, topics...)
}

// referring returns an Avro record with so many optional fields, and one of a type that another subject defines.
func referring(name string, fields int, other, subject string, version int) harness.Schema {
	s := harness.Avro(name, fields)
	s.Schema = strings.Replace(s.Schema, `"fields":[`, fmt.Sprintf(`"fields":[{"name":"other","type":%q},`, other), 1)
	s.References = []harness.SchemaReference{{Name: other, Subject: subject, Version: version}}
	return s
}

// contents lists a context's versions, as "subject version id", with "deleted" after those that are.
func contents(t *testing.T, r *harness.Registry, context string) []string {
	t.Helper()
	list := func(deleted bool) (lines []string) {
		for {
			var page []harness.Schema
			if r.Do(t, http.MethodGet, fmt.Sprintf("%s/schemas?deleted=%v&offset=%d", context, deleted, len(lines)), nil, &page); len(page) == 0 {
				return slices.Sorted(slices.Values(lines))
			}
			for _, s := range page {
				// The real registry keeps a slash in a name as it stands in the URL.
				name := strings.ReplaceAll(s.Subject[strings.LastIndexByte(s.Subject, ':')+1:], "%2F", "/")
				lines = append(lines, fmt.Sprint(name, " ", s.Version, " ", s.ID))
			}
		}
	}
	all, live := list(true), list(false)
	for i, line := range all {
		if !slices.Contains(live, line) {
			all[i] += " deleted"
		}
	}
	return all
}

func requireContents(t *testing.T, r *harness.Registry, context string, want ...string) {
	t.Helper()
	if got := contents(t, r, context); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Fatalf("the registry has\n  %s\nand should have\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

func modeOf(t *testing.T, r *harness.Registry, subject string) string {
	t.Helper()
	var answer struct{ Mode string }
	r.Do(t, http.MethodGet, "/mode/"+subject+"?defaultToGlobal=true", nil, &answer)
	return answer.Mode
}

// says runs a command on a flow, and requires its exit code and some of its words.
func says(t *testing.T, code int, f *harness.Flow, file, command string, words ...string) string {
	t.Helper()
	args := slices.Concat(strings.Fields(command), []string{"--config", file}, f.Flags())
	if command == "check" {
		args = []string{command, file}
	}
	result := harness.Kferry(t, args...)
	said := result.Stdout + result.Stderr
	if result.Code != code || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(said, word) }) {
		t.Fatalf("%s exits with %d, and should with %d and %q:\n%s", command, result.Code, code, words, said)
	}
	return said
}

func waitEqual(t *testing.T, f *harness.Flow, file string) {
	t.Helper()
	harness.Eventually(t, "the registries to be equal", func() error {
		if result := harness.Kferry(t, append([]string{"schemas", "--config", file}, f.Flags()...)...); result.Code != 0 {
			return fmt.Errorf("%s%s", result.Stdout, result.Stderr)
		}
		return nil
	})
}

const (
	ready      = "ready --quiet-period 100ms"
	switchover = "switchover --yes --quiet-period 100ms"
)
