package check_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/test/harness"
)

func fakeFlow(t *testing.T) *harness.Flow {
	t.Helper()
	clusters := harness.StartAll(t, harness.Options{Fake: true}, harness.Options{Fake: true})
	return harness.NewFlow(clusters[0], clusters[1])
}

func TestAHealthyFlowIsReadyAndNothingIsCreated(t *testing.T) {
	t.Parallel()
	f := fakeFlow(t)
	topic := f.Topic(t, "orders", 3)
	f.Source.Commit(t, f.Prefix+"billing", kadm.Offset{Topic: topic, LeaderEpoch: -1})
	expect(t, harness.Kferry(t, "check", f.File(t)), 0, topic+" copied to "+f.Remote(topic), f.Prefix+"billing copied", "Ready: 1 flow", "NOT FAILED")
	if source, target := f.Source.Topics(t), f.Target.Topics(t); len(source) != 1 || len(target) != 0 {
		t.Errorf("the source now has %v, and the target %v", source, target)
	}
}

func TestLimitsAndFactorsOfTheTarget(t *testing.T) {
	t.Parallel()
	f := fakeFlow(t)
	topic := f.Topic(t, "orders", 1, "max.message.bytes=5000000")
	f.Target.CreateTopic(t, f.Remote(topic), 1, "max.message.bytes=1000", "message.timestamp.type=LogAppendTime", "cleanup.policy=compact")
	file := f.File(t, f.Name()+".replication.factor = 3", f.Name()+".topics = "+f.Prefix+".*, ordres")
	expect(t, harness.Kferry(t, "check", file), 0, "max.message.bytes=1000, but "+topic, "takes 5000000 bytes",
		"replaces every timestamp", "is compacted and its source is not", "ordres in "+f.Name()+".topics", "warning replicas replication.factor is 3")

	f.Topic(t, "new", 1)
	expect(t, harness.Kferry(t, "check", file), 1, "FAILED replicas replication.factor is 3, but "+f.TargetAlias+" has 1 broker", "Not ready")
}

func TestLiveListsInTheJournalCount(t *testing.T) {
	t.Parallel()
	f := fakeFlow(t)
	denied := f.Topic(t, "secret", 1)
	f.Source.CreateTopic(t, "extra", 1)
	topic := "mm2-kferry." + f.SourceAlias + ".internal"
	f.Target.CreateTopic(t, topic, 1)
	for _, entry := range []journal.ListEntry{{List: journal.DeniedTopics, Pattern: ".*secret", Listed: true}, {List: journal.AllowedTopics, Pattern: "extra", Listed: true}} {
		key, value, err := journal.Encode(entry)
		harness.Check(t, err)
		f.Target.Produce(t, &kgo.Record{Topic: topic, Key: key, Value: value})
	}
	expect(t, harness.Kferry(t, "check", f.File(t)), 0, denied+" skipped matches .*secret in the live deny list", "matches extra in the live allow list")
}

func TestAClusterThatDoesNotAnswer(t *testing.T) {
	t.Parallel()
	f := fakeFlow(t)
	file := f.File(t, f.TargetAlias+".bootstrap.servers = "+harness.Addr(harness.FreePort(t)))
	expect(t, harness.Kferry(t, "check", file, "--json"), 1, `"ok":false`, `"kind":"unreachable"`, f.SourceAlias+" answers")
}

func TestTwoAliasesForOneClusterAreRefused(t *testing.T) {
	t.Parallel()
	only := harness.Start(t, harness.Options{Fake: true})
	f := harness.NewFlow(only, only)
	expect(t, harness.Kferry(t, "check", f.File(t)), 1, f.SourceAlias+" and "+f.TargetAlias+" are the same cluster")
}

func TestAggregatingUnlikePartitionCountsScattersKeys(t *testing.T) {
	t.Parallel()
	clusters := harness.StartAll(t, harness.Options{Fake: true}, harness.Options{Fake: true}, harness.Options{Fake: true})
	lines := []string{"clusters = A, B, C", "A->C.enabled = true", "B->C.enabled = true",
		"replication.policy.class = org.apache.kafka.connect.mirror.IdentityReplicationPolicy"}
	for i, cluster := range clusters {
		lines = append(lines, fmt.Sprintf("%c.bootstrap.servers = %s", 'A'+i, cluster.Bootstrap()))
	}
	for i, source := range clusters[:2] {
		source.CreateTopic(t, "alike", 2)
		source.CreateTopic(t, "unlike", 2+i)
	}
	expect(t, harness.Kferry(t, "check", harness.WriteFile(t, "mm2.properties", lines...)), 0,
		"keys will scatter in unlike on C: it gathers 2 partitions from A and 3 partitions from B", "NOT scatter in alike")
}

// grant is an ACL in the words of kafka-acls, such as "Read topic". It covers every name.
type grant string

func (g grant) acl() kfake.ACL {
	operation, rest, _ := strings.Cut(string(g), " ")
	resource, prefix, isPrefixed := strings.Cut(rest, " ")
	acl := kfake.ACL{Name: "*", Pattern: kmsg.ACLResourcePatternTypeLiteral, Allow: true}
	if isPrefixed {
		acl.Name, acl.Pattern = prefix, kmsg.ACLResourcePatternTypePrefixed
	}
	acl.Operation, _ = kmsg.ParseACLOperation(operation)
	acl.Resource, _ = kmsg.ParseACLResourceType(resource)
	if resource == "cluster" {
		acl.Name = "kafka-cluster"
	}
	return acl
}

var (
	sourceGrants = []grant{"Read topic", "Describe topic", "DescribeConfigs topic", "Describe group", "Describe cluster"}
	targetGrants = []grant{"Create topic", "Write topic", "Read topic", "DescribeConfigs topic", "AlterConfigs topic", "Alter topic", "Read group", "Alter cluster"}
)

// guarded starts a fake cluster on which the user mirror has the grants, less those that are withheld.
func guarded(t *testing.T, id string, grants, withheld []grant, options ...kfake.Opt) string {
	t.Helper()
	var acls []kfake.ACL
	for _, g := range grants {
		if !slices.Contains(withheld, g) {
			acls = append(acls, g.acl())
		}
	}
	cluster, err := kfake.NewCluster(append(options, kfake.ClusterID(id), kfake.EnableSASL(), kfake.EnableACLs(), kfake.User("PLAIN", "mirror", "open-sesame", acls...))...)
	harness.Check(t, err)
	t.Cleanup(cluster.Close)
	return strings.Join(cluster.ListenAddrs(), ",")
}

func guardedFile(t *testing.T, source, target, password string, lines ...string) string {
	t.Helper()
	return harness.WriteFile(t, "mm2.properties", append([]string{
		"clusters = A, B", "A.bootstrap.servers = " + source, "B.bootstrap.servers = " + target, "A->B.enabled = true", "topics = orders",
		"security.protocol = SASL_PLAINTEXT", "sasl.mechanism = PLAIN",
		`sasl.jaas.config = org.apache.kafka.common.security.plain.PlainLoginModule required username="mirror" password="` + password + `";`,
	}, lines...)...)
}

// spelledOut adds to the output of check a line for each right that its scripts grant, as a command of its own.
func spelledOut(result harness.Result) harness.Result {
	operation, resource := regexp.MustCompile(`--operation \S+`), regexp.MustCompile(`--cluster|--(topic|group) \S+`)
	for _, command := range regexp.MustCompile(`(?m)^(kafka-acls --add --allow-principal \S+) .*`).FindAllStringSubmatch(result.Stdout, -1) {
		for _, does := range operation.FindAllString(command[0], -1) {
			for _, on := range resource.FindAllString(command[0], -1) {
				result.Stdout += fmt.Sprintln(command[1], does, on)
			}
		}
	}
	return result
}

func TestEachMissingRightComesWithItsACL(t *testing.T) {
	t.Parallel()
	const acl = "kafka-acls --add --allow-principal User:mirror --operation "
	for name, c := range map[string]struct {
		source, target []grant
		line           string
		code           int
		phrase         string
	}{
		"none":                {phrase: "Ready: 1 flow, 0 warnings."},
		"source read":         {source: []grant{"Read topic"}, code: 1, phrase: acl + "Read --topic orders"},
		"source hidden":       {source: []grant{"Read topic", "Describe topic"}, code: 1, phrase: acl + "Describe --topic orders"},
		"source configs":      {source: []grant{"DescribeConfigs topic"}, code: 1, phrase: acl + "DescribeConfigs --topic orders"},
		"source ACLs":         {source: []grant{"Describe cluster"}, phrase: acl + "Describe --cluster"},
		"source group":        {source: []grant{"Describe group"}, line: "sync.group.offsets.enabled = true", code: 1, phrase: acl + "Describe --group billing"},
		"create":              {target: []grant{"Create topic"}, code: 1, phrase: acl + "Create --topic A.orders"},
		"write":               {target: []grant{"Write topic"}, code: 1, phrase: acl + "Write --topic mm2-kferry.A.internal"},
		"read back":           {target: []grant{"Read topic"}, code: 1, phrase: acl + "Read --topic A.orders"},
		"grow later":          {target: []grant{"Alter topic"}, phrase: acl + "Alter --topic A.orders"},
		"configs by default":  {target: []grant{"AlterConfigs topic"}, phrase: acl + "AlterConfigs --topic A.orders"},
		"configs when asked":  {target: []grant{"AlterConfigs topic"}, line: "sync.topic.configs.enabled = true", code: 1, phrase: acl + "AlterConfigs"},
		"configs when off":    {target: []grant{"AlterConfigs topic"}, line: "sync.topic.configs.enabled = false", phrase: "0 warnings"},
		"workers' group":      {target: []grant{"Read group"}, code: 1, phrase: acl + "Read --group kferry-A"},
		"a group to sync":     {target: []grant{"Read group"}, line: "sync.group.offsets.enabled = true", code: 1, phrase: acl + "Read --group billing"},
		"target ACLs":         {target: []grant{"Alter cluster"}, phrase: acl + "Alter --cluster"},
		"target ACLs if off":  {target: []grant{"Alter cluster"}, line: "sync.topic.acls.enabled = false", phrase: "0 warnings"},
		"target ACLs if told": {target: []grant{"Alter cluster"}, line: "sync.topic.acls.enabled = true", code: 1, phrase: acl + "Alter --cluster"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source, target := guarded(t, "a", sourceGrants, c.source, kfake.SeedTopics(2, "orders")), guarded(t, "b", targetGrants, c.target)
			file := guardedFile(t, source, target, "open-sesame", c.line)
			expect(t, spelledOut(harness.Kferry(t, "check", file, "--groups", "billing")), c.code, c.phrase, "NOT open-sesame")
		})
	}
}

func TestOneRightMissingOnManyTopicsStaysShort(t *testing.T) {
	t.Parallel()
	var topics []string
	for i := range 1200 {
		topics = append(topics, fmt.Sprint("t", i))
	}
	source := guarded(t, "a", sourceGrants, []grant{"Read topic"}, kfake.SeedTopics(1, topics...))
	result := harness.Kferry(t, "check", guardedFile(t, source, guarded(t, "b", targetGrants, nil), "open-sesame", "topics = .*"))
	expect(t, result, 1, "denies Read on topics t0, t1, t10 and 1197 more", "and 1150 more copied and 0 skipped")
	if commands, topics := strings.Count(result.Stdout, "kafka-acls --add"), strings.Count(result.Stdout, " --topic t"); commands != 12 || topics != 1200 {
		t.Errorf("the script has %d commands for %d topics", commands, topics)
	}
}

func TestAFlowThatRunCanRunIsNotFailed(t *testing.T) {
	t.Parallel()
	f := fakeFlow(t)
	topic := f.Topic(t, "orders", 1)
	f.Fill(t, topic, 10)
	f.Source.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	f.Start(t, "sync.topic.configs.enabled = false")
	f.WaitCopy(t, topic)

	const acl = "kafka-acls --add --allow-principal User:mirror --operation "
	source := guarded(t, "a", sourceGrants, []grant{"DescribeConfigs topic"}, kfake.SeedTopics(1, "orders"))
	target := guarded(t, "b", append([]grant{"Read topic mm2-", "Read topic srm-", "Read topic A.checkpoints"}, targetGrants...), []grant{"Read topic"})
	checked := harness.Kferry(t, "check", guardedFile(t, source, target, "open-sesame", "sync.topic.configs.enabled = false"))
	expect(t, spelledOut(checked), 0, "Ready: 1 flow", acl+"DescribeConfigs --topic orders", acl+"Read --topic A.orders", "NOT FAILED")
}

func TestItListsTheGroupsThatRunSyncs(t *testing.T) {
	t.Parallel()
	f := fakeFlow(t)
	f.Topic(t, "orders", 1)
	f.Source.Fake.ControlKey(kmsg.ListGroups.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.Source.Fake.KeepControl()
		resp := req.ResponseKind().(*kmsg.ListGroupsResponse)
		for _, protocol := range []string{"consumer", "streams", "connect"} {
			resp.Groups = append(resp.Groups, kmsg.ListGroupsResponseGroup{Group: f.Prefix + protocol, ProtocolType: protocol, GroupState: "Empty"})
		}
		return resp, nil, true
	})
	expect(t, harness.Kferry(t, "check", f.File(t)), 0, f.Prefix+"consumer copied", f.Prefix+"streams copied", "NOT "+f.Prefix+"connect")
}
