//go:build kafka

package upgrade_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

// These tests have the release spoil a copy as its defaults could, and require that verify says so.

func expectDifference(t *testing.T, file, topic, want string) {
	t.Helper()
	result := harness.Kferry(t, "verify", "--config", file, "--topic", topic, "--json")
	if result.Code != 1 || !strings.Contains(result.Stdout, want) {
		t.Fatalf("want exit 1 and %s, got exit %d:\n%s%s", want, result.Code, result.Stdout, result.Stderr)
	}
}

func TestCopiesThatTheTargetsRetentionTookAreADifference(t *testing.T) {
	f := newFlow(t)
	topic := f.Topic(t, "history", 1)
	records := harness.Numbered(topic, 0, 1000)
	for _, record := range records {
		record.Timestamp = time.Now().AddDate(0, 0, -30)
	}
	f.Source.Produce(t, records...)
	file := f.File(t)
	old := startReleased(t, file)
	harness.Until(t, "the target to delete the copies", func() bool { return f.Target.StartOffsets(t, f.Remote(topic))[0] == 1000 })
	old.Stop(t)
	expectDifference(t, file, topic, `"kind":"removed","source_offset":0`)
	harness.Verify(t, f.File(t, f.Name()+".use.defaults.from=target"), "--topic", topic)

	// The manual's remedy.
	f.Target.DeleteTopic(t, f.Remote(topic))
	harness.StartWorker(t, file)
	waitVerified(t, file, topic, "--strict")
	f.WaitCopy(t, topic)
}

func TestASecondCopyUnderAnotherAliasIsADifferenceAndEnds(t *testing.T) {
	f := newFlow(t)
	f.SameName = true
	topic := f.Topic(t, "orders", 1)
	f.Source.Produce(t, harness.Numbered(topic, 0, 100)...)
	first := startReleased(t, f.File(t))
	f.WaitCopy(t, topic)
	waitListed(t, f)
	first.Stop(t)
	f.Target.Produce(t, harness.Numbered(topic, 0, 1)...)

	renamed := *f
	renamed.SourceAlias += "x"
	second := startReleased(t, renamed.File(t))
	f.Target.WaitSize(t, topic, 201)
	waitListed(t, &renamed)
	second.Kill()
	expectDifference(t, renamed.File(t), topic,
		fmt.Sprintf(`"kind":"duplicated","source_offset":0,"target_offset":0,"journal":"mm2-kferry.%s.internal"`, f.SourceAlias))

	// From now on only one of the two may copy.
	files := []string{f.File(t), renamed.File(t)}
	workers := []*harness.Worker{harness.StartWorker(t, files[0]), harness.StartWorker(t, files[1])}
	loser := -1
	harness.Until(t, "one flow to give way", func() bool {
		loser = slices.IndexFunc(workers, func(w *harness.Worker) bool { return len(w.Events(harness.Event{"kind": "needs-reset"})) > 0 })
		return loser >= 0
	})
	f.Source.Produce(t, harness.Numbered(topic, 0, 10)...)
	f.Target.WaitSize(t, topic, 211)
	waitSuccess(t, "status", "--config", files[1-loser], "--fail-if-unhealthy")
	for _, worker := range workers {
		worker.Stop(t)
	}
	if size := f.Target.Size(t, topic); size != 211 {
		t.Errorf("the copy has %d records, want 211", size)
	}
}

func TestAKeyThatOutlivedItsDeletionIsADifferenceUntilItIsRepaired(t *testing.T) {
	f := newFlow(t)
	topic := f.Topic(t, "users", 1, "cleanup.policy=compact", "segment.ms=100", "min.cleanable.dirty.ratio=0", "delete.retention.ms=100")
	users := harness.Numbered(topic, 0, 10)
	f.Source.Produce(t, users...)
	file := f.File(t)
	old := startReleased(t, file)
	f.WaitCopy(t, topic)
	old.Stop(t)

	deleted := users[3].Key
	f.Source.Produce(t, &kgo.Record{Topic: topic, Key: deleted})
	harness.Until(t, "the cleaner to drop the tombstone", func() bool {
		f.Source.Produce(t, &kgo.Record{Topic: topic, Key: []byte("tick"), Value: []byte("rolls the segment")})
		left := f.Source.ReadPartition(t, topic, 0, harness.Committed)
		return !slices.ContainsFunc(left, func(r *kgo.Record) bool { return slices.Equal(r.Key, deleted) })
	})
	old = startReleased(t, file)
	f.Target.WaitSize(t, f.Remote(topic), 11)
	old.Stop(t)
	expectDifference(t, file, topic, `"kind":"deleted-key","source_offset":-1,"target_offset":3`)

	harness.StartWorker(t, file)
	waitVerified(t, file, topic)
}

// waitListed waits until srm-meta.internal has a flow's topics.
func waitListed(t *testing.T, f *harness.Flow) {
	t.Helper()
	harness.Until(t, "the topic list of "+f.Name(), func() bool {
		listed := f.Target.ReadPartition(t, "srm-meta.internal", 0, harness.Uncommitted)
		return slices.ContainsFunc(listed, func(r *kgo.Record) bool { return string(r.Key) == f.Name() })
	})
}

func waitVerified(t *testing.T, file, topic string, flags ...string) {
	t.Helper()
	waitSuccess(t, append([]string{"verify", "--config", file, "--topic", topic}, flags...)...)
}

// waitSuccess runs a command until it exits 0.
func waitSuccess(t *testing.T, args ...string) {
	t.Helper()
	harness.Eventually(t, "kferry "+args[0]+" to exit 0", func() error {
		if result := harness.Kferry(t, args...); result.Code != 0 {
			return errors.New(result.Stdout + result.Stderr)
		}
		return nil
	})
}
