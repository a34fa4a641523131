package harness

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// SCRAM names the listener that Options.Secured adds.
const SCRAM = "SCRAM"

// Password is that of every user that AddUser makes.
const Password = "open-sesame"

// flowUser is who flows log in as. It is no super user, so a DENY binds it.
const flowUser = "mirror"

// securedSettings leave the plain listener to the harness, as a super user.
func securedSettings() []string {
	return []string{
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS",
		"sasl.enabled.mechanisms=SCRAM-SHA-256",
		"listener.name.scram.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;",
	}
}

func (c *Cluster) admitFlows(t T) {
	t.Helper()
	c.AddACLs(t, "ALLOW ALL "+flowUser+" *", "ALLOW ALL "+flowUser+" groups", "ALLOW ALL "+flowUser+" cluster")
	c.AddUser(t, flowUser)
}

// AddUser gives a user of a secured cluster a password, and returns once they can log in.
func (c *Cluster) AddUser(t T, user string) {
	t.Helper()
	upsert := kadm.UpsertSCRAM{User: user, Mechanism: kadm.ScramSha256, Iterations: 4096, Password: Password}
	altered, err := c.Admin.AlterUserSCRAMs(context.Background(), nil, []kadm.UpsertSCRAM{upsert})
	Check(t, errors.Join(err, altered.Error()))
	client := c.ClientOf(t, user)
	defer client.Close()
	retry(t, user+" to log in", client.Ping)
}

// ClientOf is NewClient for a user of a secured cluster.
func (c *Cluster) ClientOf(t T, user string, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	login := scram.Auth{User: user, Pass: Password}.AsSha256Mechanism()
	return c.NewClient(t, append(options, kgo.SeedBrokers(strings.Split(c.Via(SCRAM), ",")...), kgo.SASL(login))...)
}

// Login returns the client properties with which a user reaches a secured cluster.
func (c *Cluster) Login(user string) []string {
	return []string{
		"bootstrap.servers=" + c.Via(SCRAM), "security.protocol=SASL_PLAINTEXT", "sasl.mechanism=SCRAM-SHA-256",
		fmt.Sprintf("sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username=%q password=%q;", user, Password),
	}
}

// Connection returns the lines with which a flow's file reaches the cluster under an alias: through its relays if
// it has any, and with a login if it is secured.
func (c *Cluster) Connection(alias string) []string {
	lines := []string{"bootstrap.servers=" + c.Bootstrap()}
	if c.options.Relay {
		lines = []string{"bootstrap.servers=" + c.Via(Relayed)}
	} else if c.options.Secured {
		lines = c.Login(flowUser)
	}
	for i, line := range lines {
		lines[i] = alias + "." + line
	}
	return lines
}
