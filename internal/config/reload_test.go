package config_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/kferry/kferry/internal/config"
)

func TestAProvidersPipeIsReadOnlyOnce(t *testing.T) {
	out, in, err := os.Pipe()
	same(t, err, nil)
	defer out.Close()
	fmt.Fprintln(in, "rack=r1")
	in.Close()
	file := mustParse(t, oneFlow+fmt.Sprintf("\nconfig.providers=f\nconfig.providers.f.class=FileConfigProvider\nclient.rack=${f:/dev/fd/%d:rack}", out.Fd()))
	fresh, err := file.Refreshed()
	same(t, []any{file.Flows[0].Consumer.Rack, fresh, err}, []any{"r1", (*config.File)(nil), nil})
}

func TestAFlowIsTheSameUnlessItsEffectiveSettingsOrLoginsDiffer(t *testing.T) {
	const keeps = "replication.policy.class=org.apache.kafka.connect.mirror.IdentityReplicationPolicy"
	for _, c := range []struct {
		base, added string
		same        bool
	}{
		{"", "# a comment", true},
		{"", "B->A.enabled=true", true},
		{keeps, "B->A.enabled=true", false},
		{"", "A->B.topics=orders", false},
		{"", "B.client.rack=r", false},
		{"A.schema.registry.url=http://a\nB.schema.registry.url=http://b", "B.basic.auth.user.info=me:new", false},
	} {
		if got := new(flowWith(t, c.base)).SameAs(flowWith(t, c.base, c.added)); got != c.same {
			t.Errorf("with %q, the flow is the same: %t", c.added, got)
		}
	}
}
