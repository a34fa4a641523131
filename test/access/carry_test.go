//go:build kafka

package access_test

import (
	"testing"

	"github.com/kferry/kferry/test/harness"
)

// It does not run beside others, whose topics the wildcards would apply to.
func TestPrefixesAndWildcardsReachTheCopiesAndNothingElse(t *testing.T) {
	wildcards := []string{"ALLOW READ * *", "DENY ALL eve *"}
	clusters(t)[0].AddACLs(t, wildcards...)
	defer clusters(t)[0].RemoveACLs(t, wildcards...)

	for _, naming := range []string{"prefixed", "kept", "no separator", "renamed"} {
		t.Run(naming, func(t *testing.T) {
			f := newFlow(t)
			f.SameName = naming == "kept"
			secret, public := f.Topic(t, "secret-plans", 1), f.Topic(t, "public", 1)
			remote, line := f.Remote, ""
			switch naming {
			case "no separator":
				remote, line = func(topic string) string { return f.SourceAlias + topic }, "replication.policy.separator="
			case "renamed":
				remote, line = func(topic string) string { return "x" + topic }, "kferry.rename.x.pattern=(.*)\nkferry.rename.x.replacement=x$1"
			}
			local := remote(f.Prefix + "secret-local")
			f.Target.CreateTopic(t, local, 1)
			f.Target.AddACLs(t, "ALLOW READ bob "+local, "ALLOW READ eve "+local)
			f.Source.AddACLs(t, "DENY READ bob "+f.Prefix+"secret...")

			start(t, f, line)
			waitACLs(t, f.Target, remote(secret), "ALLOW READ *", "DENY ALL eve", "DENY READ bob")
			waitACLs(t, f.Target, remote(public), "ALLOW READ *", "DENY ALL eve")
			requireReaders(t, f.Target, remote(secret), "ann")
			requireReaders(t, f.Target, remote(public), "ann", "bob")
			requireReaders(t, f.Target, local, "bob", "eve")
		})
	}
}

func TestNoRecordReachesACopyBeforeItsDeny(t *testing.T) {
	t.Parallel()
	f := newFlow(t)
	secret, public := f.Topic(t, "secret", 1), f.Topic(t, "public", 1)
	f.Fill(t, secret, 10)
	f.Fill(t, public, 10)
	f.Source.AddACLs(t, "ALLOW READ ann "+secret, "DENY READ bob "+secret)
	allowCopying(t, f, "clerk")
	f.Target.AddACLs(t, "ALLOW DESCRIBE clerk cluster", "ALLOW READ * "+f.SourceAlias+"...")

	worker := start(t, f, loginLines(f.TargetAlias, f.Target, "clerk")...)
	f.WaitCopy(t, public)
	worker.WaitEvent(t, harness.Event{"state": "blocked", "topic": secret, "kind": "access"})
	worker.WaitLog(t, "ACL sync", "--operation Alter --cluster")
	if size := f.Target.Size(t, f.Remote(secret)); size > 0 {
		t.Fatalf("bob can read %d records", size)
	}
	harness.Check(t, hasACLs(t, f.Target, f.Remote(secret)))

	f.Target.AddACLs(t, "ALLOW ALTER clerk cluster")
	defer f.Target.RemoveACLs(t, "ALLOW ALTER clerk cluster")
	f.WaitCopy(t, secret)
	requireReaders(t, f.Target, f.Remote(secret), "ann", "eve")
}

func TestADenyForEveryoneSparesOnlyKferry(t *testing.T) {
	t.Parallel()
	for _, login := range []string{"mirror", "a super user"} {
		t.Run(login, func(t *testing.T) {
			t.Parallel()
			f := newFlow(t)
			topic := f.Topic(t, "orders", 1)
			f.Source.AddACLs(t, "ALLOW READ ann "+topic, "DENY ALL * "+topic)
			f.Target.AddACLs(t, "ALLOW READ bob "+f.SourceAlias+"...")
			lines, want := []string{}, []string{"ALLOW READ ann", "DENY ALL *"}
			if login == "mirror" {
				allowCopying(t, f, login)
				f.Target.AddACLs(t, "ALLOW ALTER mirror cluster")
				lines, want = loginLines(f.TargetAlias, f.Target, login), []string{"DENY ALL bob"}
			}
			start(t, f, lines...)
			waitACLs(t, f.Target, f.Remote(topic), want...)
			f.Fill(t, topic, 10)
			f.WaitCopy(t, topic)
			requireReaders(t, f.Target, f.Remote(topic))
		})
	}
}

func TestACopyStaysClosedWhereTopicsWithoutACLsAreOpen(t *testing.T) {
	t.Parallel()
	f := harness.NewFlow(clusters(t)[0], lenient(t))
	granted, bare := f.Topic(t, "granted", 1), f.Topic(t, "bare", 1)
	f.Fill(t, bare, 10)
	f.Source.AddACLs(t, "ALLOW READ ann "+granted)
	const placeholder = "DENY ALL kferry-placeholder"

	start(t, f)
	f.WaitCopy(t, bare)
	requireReaders(t, f.Target, f.Remote(bare))
	waitACLs(t, f.Target, f.Remote(granted), "ALLOW READ ann", placeholder)
	f.Source.RemoveACLs(t, "ALLOW READ ann "+granted)
	waitACLs(t, f.Target, f.Remote(granted), placeholder)
	requireReaders(t, f.Target, f.Remote(granted))
}

func TestOneSourcesAllowDoesNotOpenAnothersRecords(t *testing.T) {
	t.Parallel()
	first, second := newFlow(t), harness.NewFlow(lenient(t), clusters(t)[1])
	first.SameName, second.SameName, second.Prefix = true, true, first.Prefix
	topic, target := first.Topic(t, "orders", 1), first.Target
	second.Topic(t, "orders", 1)
	second.Fill(t, topic, 10)
	first.Source.AddACLs(t, "ALLOW READ ann "+topic, "ALLOW READ bob "+topic, "DENY READ eve "+topic)
	second.Source.AddACLs(t, "ALLOW READ ann "+topic, "DENY READ eve "+topic)

	worker := start(t, first)
	waitACLs(t, target, topic, "ALLOW READ ann", "ALLOW READ bob", "DENY READ eve")
	worker.Stop(t)
	start(t, second)
	target.WaitSize(t, topic, 1)
	requireReaders(t, target, topic, "ann")

	// The first flow made the DENY, which the second still needs.
	first.Source.RemoveACLs(t, "DENY READ eve "+topic)
	first.Source.AddACLs(t, "DENY DELETE eve "+topic)
	firstFile := file(t, first)
	harness.StartWorker(t, firstFile)
	waitStatus(t, firstFile, "ALLOW READ to User:bob", "is withheld")
	first.Source.RemoveACLs(t, "DENY DELETE eve "+topic)
	waitACLs(t, target, topic, "ALLOW READ ann", "DENY READ eve")
	second.Source.RemoveACLs(t, "DENY READ eve "+topic)
	second.Source.AddACLs(t, "ALLOW READ bob "+topic)
	waitACLs(t, target, topic, "ALLOW READ ann", "ALLOW READ bob")
}

func TestAPairMadeByHandGetsItsDenyWithTheFirstRecord(t *testing.T) {
	t.Parallel()
	f := newFlow(t)
	topic := f.Topic(t, "orders", 1)
	f.Target.CreateTopic(t, topic, 1)
	f.Source.AddACLs(t, "DENY READ bob "+topic)
	f.Target.AddACLs(t, "ALLOW READ * "+topic)

	worker := start(t, f, append(bothWays(f), "sync.topic.acls.interval.seconds=5")...)
	worker.WaitEvent(t, harness.Event{"msg": "flow started", "flow": f.Name()})
	f.Fill(t, topic, 1)
	f.Target.WaitSize(t, topic, 1)
	requireReaders(t, f.Target, topic, "ann", "eve")
	harness.Check(t, hasACLs(t, f.Source, topic, "DENY READ bob"))
}
