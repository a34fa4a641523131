package move_test

import (
	"fmt"
	"os/user"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kferry/kferry/internal/inspect/history"
	"github.com/kferry/kferry/test/harness"
)

func checkOwnOffsets(t *testing.T, f *harness.Flow) {
	m := startMigration(t, f)
	remote := m.Remote(m.topic)
	waitCheckpoint(t, f, m.group, remote, 50, 40)
	m.worker.Stop(t)
	ask := func(offset string) translation {
		return runJSON[translation](t, 0, m.command("translate", "--topic", m.topic, "--partition", "0", "--offset", offset))
	}
	expect(t, "an offset that was deleted before the copy", ask("3"), translation{0, false, "expired"})
	f.Target.DeleteRecords(t, remote, 0, 5)
	expect(t, "an offset whose copy is deleted", ask("12"), translation{5, false, "expired"})

	answers := func() {
		t.Helper()
		for given, want := range map[string]string{
			fmt.Sprintf("\ufefftopic,partition,offset\r\n%[1]s,0,30\r\n%[1]s, 0, 100\r\n", m.topic): fmt.Sprintf("%[1]s,0,20\n%[1]s,0,90\n", remote),
			fmt.Sprintf(`{%q: {"0": 30}}`, m.topic):                                                 fmt.Sprintf("{%q:{\"0\":20}}\n", remote),
		} {
			expect(t, "the answer to "+given, harness.Command{Args: m.command("translate", "--from-file", "-"), Stdin: given}.Run(t).OK(t), want)
		}
		expect(t, "the export", harness.Kferry(t, m.command("offsets", "--group", m.group, "--export")...).OK(t), remote+",0,40\n")
	}
	answers()
	m.file = f.File(t, f.SourceAlias+".bootstrap.servers="+harness.Addr(harness.FreePort(t)))
	answers()
	says(t, 1, m.ready(), "verdict on a failover")
}

func checkHistoryAndRetirement(t *testing.T, f *harness.Flow) {
	m := startMigration(t, f)
	for _, args := range [][]string{m.command("pause"), m.command("resume"), m.command("limit", "--bytes-per-second", "5000000"), m.switchover("--yes")} {
		says(t, 0, args)
	}
	says(t, 1, m.command("retire", "--yes"), "stop them first")
	m.worker.Stop(t)

	account, err := user.Current()
	harness.Check(t, err)
	var kinds []string
	for _, entry := range runJSON[struct{ History []history.Entry }](t, 0, m.command("history")).History {
		if kinds = append(kinds, entry.Kind); !strings.HasPrefix(entry.User, account.Username+"@") || time.Since(entry.Time) > time.Hour || entry.What == "" {
			t.Errorf("an entry is %+v", entry)
		}
	}
	expect(t, "the history", strings.Join(kinds, " "), "pause resume limit switchover")

	ofTheFlow := func() string {
		names := slices.DeleteFunc(f.Target.Topics(t), func(name string) bool {
			return !strings.Contains(name, f.SourceAlias) || strings.HasSuffix(name, "heartbeats")
		})
		return strings.Join(slices.Sorted(slices.Values(names)), " ")
	}
	before := ofTheFlow()
	says(t, 0, m.command("retire", "--dry-run"), "mm2-kferry."+f.SourceAlias+".internal", "kferry-"+f.SourceAlias)
	says(t, 1, m.command("retire"), "Nothing was changed")
	expect(t, "the topics before it is confirmed", ofTheFlow(), before)
	says(t, 0, m.command("retire", "--yes"))
	harness.Until(t, "only the copy to be left", func() bool { return ofTheFlow() == m.Remote(m.topic) })
	expect(t, "the moved group's offset", m.offset(t), 40)
	says(t, 0, m.command("retire", "--yes"), "has nothing of its own")
}
