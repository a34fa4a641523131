//go:build kafka

package security_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kferry/kferry/test/harness"
	"github.com/kferry/kferry/test/pki"
)

// on returns the login as lines of a MirrorMaker 2 file, for a cluster at addr.
func (l login) on(alias, addr string) []string {
	lines := []string{alias + ".bootstrap.servers=" + addr}
	for _, property := range l.properties {
		lines = append(lines, alias+"."+property)
	}
	return lines
}

// startCopy starts a worker, and checks that even its debug log shows no password.
func startCopy(t *testing.T, f *harness.Flow, source, target login) *harness.Worker {
	lines := append(source.on(f.SourceAlias, f.Source.Via(source.listener)), target.on(f.TargetAlias, f.Target.Via(target.listener))...)
	worker := harness.StartWorker(t, f.File(t, lines...), "--log-level", "debug")
	t.Cleanup(func() {
		if strings.Contains(worker.Log(), password) {
			t.Error("the log shows a password")
		}
	})
	return worker
}

func TestCopyGoesOnAcrossSessions(t *testing.T) {
	t.Parallel()
	tokens := startIssuer(t)
	pairs := map[string][2]login{
		"OAuth to SCRAM":    {tokens.login(password, "kafka"), passwordLogin("SCRAM-SHA-512", "mirror", password)},
		"PLAIN to Kerberos": {passwordLogin("PLAIN", "mirror", password), kerberosLogin(site.realm.keytabLogin("mirror"))},
		"Kerberos to OAuth": {kerberosLogin(site.realm.keytabLogin("mirror")), tokens.login(password, "kafka")},
	}
	for name, pair := range pairs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := harness.NewFlow(site.source, site.target)
			topic := f.Topic(t, "orders", 2)
			const rate = 200
			load := f.Source.StartLoad(t, harness.Load{Topic: topic, Rate: rate})
			worker := startCopy(t, f, pair[0], pair[1])
			harness.Until(t, "both lanes to copy", func() bool { return slices.Min(f.Target.EndOffsets(t, f.Remote(topic))) > 0 })
			whileStarting := len(worker.Events(harness.Event{"state": "blocked"}))
			load.WaitFor(t, 2*rate*int64(max(sessionLifetime, tokenLifetime)/time.Second))
			load.Stop(t)
			f.WaitCopy(t, topic)
			if blocked := worker.Events(harness.Event{"state": "blocked"})[whileStarting:]; len(blocked) > 0 {
				t.Errorf("the end of a session blocked a lane: %v", blocked)
			}
			worker.Stop(t)
		})
	}
}

func TestRotatedKeyNeedsNoRestart(t *testing.T) {
	t.Parallel()
	f := harness.NewFlow(site.source, site.target)
	topic := f.Topic(t, "orders", 1)
	f.Source.Produce(t, harness.Numbered(topic, 0, 100)...)
	keystore := writeFile(t, pki.NewAuthority("authority").Issue("mirror").JKS(password, password))
	certified := certificateLogin(keystore).with("ssl.keystore.password=" + password)
	worker := startCopy(t, f, certified, certified)
	worker.WaitLog(t, `"level":"WARN"`, "wants a client certificate")

	harness.Check(t, os.WriteFile(keystore, site.authority.Issue("mirror").PKCS12(password), 0o600))
	f.WaitCopy(t, topic)
	worker.Stop(t)
}
