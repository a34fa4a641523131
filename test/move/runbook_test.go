package move_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

// operator follows runbooks on two clusters, which they call A and B.
type operator struct {
	*harness.Flow
	file     string
	settings []string // for its file, beyond the runbook's
	worker   *harness.Worker
}

var (
	runbookStep  = regexp.MustCompile(`(?m)^## \d+\. `)
	runbookBlock = regexp.MustCompile("(?s)```(sh|properties)\n(.*?)```")
)

func newOperator(a, b *harness.Cluster) *operator {
	return &operator{Flow: &harness.Flow{Source: a, Target: b, SourceAlias: "A", TargetAlias: "B", SameName: true}}
}

// follow runs a runbook's commands, and answers yes. What its prose asks for is done by the functions, each
// before the step with that title.
func (o *operator) follow(t *testing.T, name string, prose map[string]func()) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(harness.Root(t), "docs", "runbooks", name))
	harness.Check(t, err)
	addresses := strings.NewReplacer(
		"A.bootstrap.servers = a.example.com:9092", strings.Join(o.Source.Connection("A"), "\n"),
		"B.bootstrap.servers = b.example.com:9092", strings.Join(o.Target.Connection("B"), "\n"),
	)
	for _, step := range runbookStep.Split(string(text), -1) {
		title, _, _ := strings.Cut(step, "\n")
		if act := prose[title]; act != nil {
			act()
			delete(prose, title)
		}
		for _, block := range runbookBlock.FindAllStringSubmatch(step, -1) {
			if block[1] == "properties" {
				o.file = harness.WriteFile(t, "mm2.properties", append([]string{addresses.Replace(block[2])}, o.settings...)...)
				continue
			}
			for line := range strings.Lines(block[2]) {
				o.run(t, line)
			}
		}
	}
	for title := range prose {
		t.Errorf("%s has no step %q", name, title)
	}
}

func (o *operator) run(t *testing.T, line string) {
	t.Helper()
	if o.Source.Fake != nil {
		line = strings.Replace(line, "--fence", "", 1) // as the runbook says, where there is no authorizer
	}
	switch words := strings.Fields(strings.ReplaceAll(line, "mm2.properties", o.file)); {
	case words[0] != "kferry":
		t.Fatalf("%q is not a command that the test can run", line)
	case words[1] == "run":
		o.worker = harness.StartWorker(t, words[2], words[3:]...)
	default:
		t.Log(line, harness.Command{Args: words[1:], Stdin: "y\n"}.Run(t).OK(t))
	}
}

func TestTheMigrationRunbook(t *testing.T) {
	clusters := fakes(t, 2, harness.Options{})
	o, a, b := newOperator(clusters[0], clusters[1]), clusters[0], clusters[1]
	topic := o.Topic(t, "orders", 1)
	write(t, a, topic, 100)
	a.DeleteRecords(t, topic, 0, 10)
	commit(t, a, "billing", topic, 30)
	commit(t, a, "audit", topic, 20)
	var load *harness.Traffic
	var stopAudit func()
	o.follow(t, "migration.md", map[string]func(){
		"Wait until it has caught up": func() { o.WaitCopy(t, topic) },
		"Rehearse": func() {
			load, stopAudit = a.StartLoad(t, harness.Load{Topic: topic, Rate: 50}), join(t, a, "audit", topic)
		},
		"Move the rest": func() {
			expect(t, "the offset of the first group", committed(t, b, "billing", topic, 0).At, 20)
			expect(t, "the offset of the other", committed(t, b, "audit", topic, 0).At, none)
			commit(t, b, "billing", topic, 60)
			join(t, b, "billing", topic)
			load.Stop(t)
			stopAudit()
			commit(t, a, "audit", topic, a.Size(t, topic))
		},
		"Check, and stop": func() {
			expect(t, "the offset of the group that had moved", committed(t, b, "billing", topic, 0).At, 60)
			expect(t, "the offset of the other", committed(t, b, "audit", topic, 0).At, b.Size(t, topic))
			write(t, b, topic, 5)
		},
		"Retire the flow": func() { o.worker.Stop(t) },
	})
}

func TestTheDisasterAndFailbackRunbooks(t *testing.T) {
	b := fakes(t, 1, harness.Options{})[0]
	a := harness.Start(t, harness.Options{Fake: true, FakeOptions: []kfake.Opt{kfake.DataDir(t.TempDir())}})
	o := newOperator(a, b)
	topic := o.Topic(t, "orders", 1)
	old := write(t, a, topic, 100)
	commit(t, a, "billing", topic, 70)
	var stranded, later []*kgo.Record
	var mend func()
	o.follow(t, "disaster.md", map[string]func(){
		"Beforehand: rehearse": func() {
			o.WaitCopy(t, topic)
			waitCheckpoint(t, o.Flow, "billing", topic, 70, 70)
		},
		"When A is gone: see the damage": func() {
			mend = refuseWrites(b, topic)
			stranded = write(t, a, topic, 30)
			a.Kill()
		},
		"Leave the workers running": func() {
			expect(t, "the offset after the failover", committed(t, b, "billing", topic, 0).At, 70)
			mend()
			later = write(t, b, topic, 40)
		},
	})
	o.follow(t, "failback.md", map[string]func(){
		"Let the flows catch up": func() { a.Restart(t) },
		"Rehearse": func() {
			requireOnce(t, b, topic, old, stranded, later)
			commit(t, b, "billing", topic, b.Size(t, topic))
		},
		"Check both ways": func() {
			requireOnce(t, a, topic, old, stranded, later)
			expect(t, "the offset after the failback", committed(t, a, "billing", topic, 0).At, 170)
		},
	})
}
