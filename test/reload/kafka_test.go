//go:build kafka

package reload_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kferry/kferry/test/harness"
)

var clusters = harness.Shared(harness.Options{}, harness.Options{}, harness.Options{Secured: true})

func TestAPasswordRotatedInAProvidersFileIsPickedUp(t *testing.T) {
	t.Parallel()
	const user, rotated = "rotating", "second-hunter2"
	f := harness.NewFlow(clusters(t)[0], clusters(t)[2])
	f.Target.AddACLs(t, "ALLOW ALL "+user+" *", "ALLOW ALL "+user+" groups", "ALLOW ALL "+user+" cluster")
	f.Target.AddUser(t, user)
	secrets, topic := harness.WriteFile(t, "secrets.properties", "password="+harness.Password), f.Topic(t, "orders", 2)
	load := f.Source.StartLoad(t, harness.Load{Topic: topic, Rate: 200})
	worker := f.Start(t, "config.providers=file", "config.providers.file.class=org.apache.kafka.common.config.provider.FileConfigProvider",
		f.TargetAlias+`.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username="`+user+`" password="${file:`+secrets+`:password}";`)
	f.WaitProgress(t, topic)

	save(t, secrets, "emptied=by a tool that is half done")
	worker.WaitLog(t, "a provider no longer has one of its values")
	upsert := kadm.UpsertSCRAM{User: user, Mechanism: kadm.ScramSha256, Iterations: 4096, Password: rotated}
	altered, err := f.Target.Admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{upsert})
	harness.Check(t, errors.Join(err, altered.Error()))
	f.Target.Settle(t)
	save(t, secrets, "password="+rotated)
	worker.WaitEvent(t, harness.Event{"msg": "settings reloaded"})
	f.WaitProgress(t, topic) // on new connections, which only the new password opens
	load.Stop(t)
	f.WaitCopy(t, topic)
	if starts := worker.Events(harness.Event{"msg": "flow started"}); len(starts) != 2 || strings.Contains(worker.Log(), rotated) {
		t.Errorf("the flow has started %d times, or the log has the password", len(starts))
	}
}
