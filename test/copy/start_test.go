package copy_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/test/harness"
)

func TestBadStartGetsOneMessage(t *testing.T) {
	t.Parallel()
	a, b := harness.Addr(harness.FreePort(t)), harness.Addr(harness.FreePort(t))
	file := func(extra ...string) string {
		lines := []string{"clusters=A,B", "A.bootstrap.servers=" + a, "B.bootstrap.servers=" + b, "A->B.enabled=true"}
		return harness.WriteFile(t, "mm2.properties", append(lines, extra...)...)
	}
	for name, c := range map[string]struct {
		args []string
		want string
	}{
		"no file":        {[]string{filepath.Join(t.TempDir(), "absent.properties")}, "absent.properties"},
		"empty file":     {[]string{harness.WriteFile(t, "empty.properties")}, "clusters"},
		"one cluster":    {[]string{file("clusters=A")}, "clusters"},
		"no address":     {[]string{file("B.bootstrap.servers=")}, "B.bootstrap.servers"},
		"no port":        {[]string{file("A.bootstrap.servers=127.0.0.1")}, "A.bootstrap.servers"},
		"bad port":       {[]string{file("A.bootstrap.servers=127.0.0.1:99999")}, "A.bootstrap.servers"},
		"bad pattern":    {[]string{file("A->B.topics=orders(")}, "A->B.topics"},
		"bad number":     {[]string{file("replication.factor=many")}, "replication.factor"},
		"bad --listen":   {[]string{file(), "--listen", "127.0.0.1:port:6670"}, "127.0.0.1:port:6670"},
		"bad --clusters": {[]string{file(), "--clusters", "Atlantis"}, "Atlantis"},
	} {
		t.Run(name, func(t *testing.T) {
			result := harness.Kferry(t, append([]string{"run", "--listen", harness.Addr(0)}, c.args...)...)
			if result.Code != 2 || result.Stdout != "" || !strings.Contains(result.Stderr, c.want) {
				t.Errorf("got %+v, want exit code 2 and a message that names %s", result, c.want)
			}
			if strings.Contains(result.Stderr, "Usage:") || strings.Count(result.Stderr, "\n") > 3 {
				t.Errorf("want a cause and a remedy only, got:\n%s", result.Stderr)
			}
		})
	}
}

func TestWaitsForClusterThatIsDownAtStart(t *testing.T) {
	for _, side := range []string{"source", "target"} {
		t.Run(side, func(t *testing.T) {
			f := fakeFlow(t, harness.Options{})
			down := map[string]*harness.Cluster{"source": f.Source, "target": f.Target}[side]
			down.Kill()
			worker := f.Start(t, "refresh.topics.interval.seconds=1")
			worker.WaitLog(t, f.Name(), down.Bootstrap(), "refused")
			if status, body := worker.Get(t, "/healthz"); status != http.StatusOK {
				t.Errorf("/healthz answers %d %s, but a restart would not help", status, body)
			}

			down.Restart(t)
			topic := f.Topic(t, "orders", 1)
			f.Fill(t, topic, 10)
			f.WaitCopy(t, topic)
		})
	}
}

func TestDeadClusterHoldsUpNeitherOtherFlowsNorExit(t *testing.T) {
	f := fakeFlow(t, harness.Options{})
	topic := f.Topic(t, "orders", 1)
	f.Fill(t, topic, 10)
	dead := harness.Addr(harness.FreePort(t))
	worker := f.Start(t, "clusters=Dead,"+f.SourceAlias+","+f.TargetAlias, "Dead.bootstrap.servers="+dead, "Dead->"+f.TargetAlias+".enabled=true")
	f.WaitCopy(t, topic)
	worker.WaitLog(t, "Dead->"+f.TargetAlias, dead)
	worker.Stop(t)
}

func TestTargetTopicIsCreatedWithItsConfigs(t *testing.T) {
	f := fakeFlow(t, harness.Options{})
	topic := f.Topic(t, "orders", 3, "cleanup.policy=compact", "retention.ms=-1")
	created := f.Target.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Observe: true, Count: -1, When: func(request kmsg.Request) bool {
		configs := map[string]string{}
		for _, wanted := range request.(*kmsg.CreateTopicsRequest).Topics {
			for _, config := range wanted.Configs {
				if wanted.Topic == f.Remote(topic) && wanted.NumPartitions == 3 {
					configs[config.Name] = *config.Value
				}
			}
		}
		return configs["cleanup.policy"] == "compact" && configs["retention.ms"] == "-1"
	}})
	f.Fill(t, topic, 1)
	f.Start(t)
	f.WaitCopy(t, topic)
	if created.Hits() == 0 {
		t.Errorf("the request that created %s lacked its partitions or configs", f.Remote(topic))
	}
}
