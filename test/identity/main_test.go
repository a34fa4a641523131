//go:build kafka

// Package identity_test holds kferry to knowing clusters by their ids, whatever each file calls them, and
// to making no second copy unasked.
package identity_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kferry/kferry/test/harness"
	"github.com/kferry/kferry/test/pki"
)

// mutualTLS is the listener of users who have only the rights that a test grants. On the plain one, all may do anything.
const mutualTLS = "MUTUAL"

var site struct {
	a, b, c    *harness.Cluster
	authority  pki.Identity
	truststore string
}

func TestMain(m *testing.M) {
	code := 1
	err := harness.Program(func(t harness.T) {
		site.authority = pki.NewAuthority("authority")
		site.truststore = writeFile(t, site.authority.ChainPEM())
		options := harness.Options{Listeners: map[string]string{mutualTLS: "SSL"}, Settings: []string{
			"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS",
			"ssl.keystore.type=PEM", "ssl.keystore.location=" + writeFile(t, site.authority.Issue("broker", "127.0.0.1").PEM()),
			"ssl.truststore.type=PEM", "ssl.truststore.location=" + site.truststore, "listener.name.mutual.ssl.client.auth=required",
			"log.cleaner.backoff.ms=500",
		}}
		clusters := harness.StartAll(t, options, options, options)
		site.a, site.b, site.c = clusters[0], clusters[1], clusters[2]
		code = m.Run()
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func writeFile(t harness.T, data []byte) string {
	t.Helper()
	path := filepath.Join(harness.TempDir(t), "file")
	harness.Check(t, os.WriteFile(path, data, 0o600))
	return path
}

// user is a client certificate with no rights at first.
type user struct {
	t              *testing.T
	name, keystore string
}

func newUser(t *testing.T) user {
	name := harness.Unique("user")
	return user{t, name, writeFile(t, site.authority.Issue(name).PEM())}
}

// login returns the settings, under a prefix, that reach a cluster as the user.
func (u user) login(prefix string, c *harness.Cluster) []string {
	return []string{
		prefix + ".bootstrap.servers=" + c.Via(mutualTLS), prefix + ".security.protocol=SSL",
		prefix + ".ssl.truststore.location=" + site.truststore, prefix + ".ssl.keystore.location=" + u.keystore,
	}
}

// allow grants rights on the topics and groups that have some prefixes.
func (u user) allow(c *harness.Cluster, prefixes []string, operations ...kadm.ACLOperation) {
	u.t.Helper()
	acls := kadm.NewACLs().Allow("User:CN=" + u.name).AllowHosts("*").Topics(prefixes...).Groups(prefixes...)
	c.CreateACLs(u.t, acls.ResourcePatternType(kadm.ACLPatternPrefixed).Operations(operations...))
}

// ownState returns the prefixes of the topics and groups on its target that are a flow's alone, and its copies'.
func ownState(f *harness.Flow) []string {
	alias := f.SourceAlias
	return []string{"mm2-kferry." + alias, "mm2-kferry-workers." + alias, "mm2-offsets." + alias, "kferry-" + alias, alias, "heartbeats", f.Prefix}
}

// deployment is a flow with a file of its own.
type deployment struct {
	*harness.Flow
	t    *testing.T
	file string
}

func deploy(t *testing.T, f *harness.Flow, settings ...string) deployment {
	t.Helper()
	// The heartbeats on a source are other tests'.
	common := []string{"sync.topic.acls.enabled=false", "heartbeats.replication.enabled=false"}
	return deployment{f, t, f.File(t, append(common, settings...)...)}
}

// renamed returns the flow with other aliases for both its clusters.
func renamed(f *harness.Flow) *harness.Flow {
	other := harness.NewFlow(f.Source, f.Target)
	other.Prefix, other.SameName = f.Prefix, f.SameName
	return other
}

func journalOf(f *harness.Flow) string { return "mm2-kferry." + f.SourceAlias + ".internal" }

func (d deployment) start() *harness.Worker { return harness.StartWorker(d.t, d.file) }

func (d deployment) command(name string, args ...string) harness.Result {
	d.t.Helper()
	return harness.Kferry(d.t, slices.Concat([]string{name, "--config", d.file}, args)...)
}

func (d deployment) waitHealthy() {
	d.t.Helper()
	harness.WaitHealthy(d.t, d.file)
}

func (d deployment) waitProblem(worker *harness.Worker, kind, cause string) (remedy string) {
	d.t.Helper()
	return harness.WaitProblem(d.t, worker, d.file, kind, cause)
}

// waitRefusal is waitProblem for what check reports as well.
func (d deployment) waitRefusal(worker *harness.Worker, kind, cause string) (remedy string) {
	d.t.Helper()
	remedy = d.waitProblem(worker, kind, cause)
	checked := harness.Kferry(d.t, "check", d.file, "--json")
	if checked.Code != 1 || !strings.Contains(checked.Stdout, cause) {
		d.t.Errorf("check ended with %+v, want a failure that says %q", checked, cause)
	}
	return remedy
}

// resetAsTold runs the command that a remedy names.
func resetAsTold(t *testing.T, remedy string) harness.Result {
	t.Helper()
	_, command, _ := strings.Cut(remedy, "'kferry ")
	command, _, _ = strings.Cut(command, "'")
	return harness.Kferry(t, append(strings.Fields(command), "--yes")...)
}

func wantTopics(t *testing.T, c *harness.Cluster, part string, want ...string) {
	t.Helper()
	got := slices.DeleteFunc(c.Topics(t), func(name string) bool { return !strings.Contains(name, part) })
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the cluster has the topics %q, want %q", got, want)
	}
}
