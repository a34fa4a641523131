//go:build kafka

// Package security_test tests TLS, SASL and ACLs against Apache Kafka and MIT Kerberos.
package security_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kferry/kferry/test/harness"
	"github.com/kferry/kferry/test/pki"
)

// The brokers' listeners, besides the plain one that the harness uses.
const (
	mutualTLS = "MUTUAL"
	saslTLS   = "LOGIN"
	kerberos  = "KERBEROS"
)

const (
	password        = "correct-horse"
	sessionLifetime = 6 * time.Second
)

// site is what the tests share: two secured clusters and their authorities. The users mirror and
// CN=mirror may do anything; others have only the rights that a test grants them.
var site struct {
	source, target *harness.Cluster
	authority      pki.Identity
	truststore     string
	realm          *realm
}

func TestMain(m *testing.M) {
	code := 1
	err := harness.Program(func(t harness.T) {
		startSite(t)
		code = m.Run()
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func startSite(t harness.T) {
	site.authority = pki.NewAuthority("authority")
	site.truststore = writeFile(t, site.authority.ChainPEM())
	site.realm = startRealm(t)
	const modules = "org.apache.kafka.common.security."
	options := harness.Options{
		Listeners: map[string]string{mutualTLS: "SSL", saslTLS: "SASL_SSL", kerberos: "SASL_PLAINTEXT"},
		JVM:       harness.JVM{Flags: []string{"-Djava.security.krb5.conf=" + site.realm.config}},
		Settings: []string{
			"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users=User:ANONYMOUS;User:mirror;User:CN=mirror",
			"auto.create.topics.enable=true", // so that a careless request would show
			"num.network.threads=1",
			fmt.Sprint("connections.max.reauth.ms=", sessionLifetime.Milliseconds()),
			"ssl.keystore.type=PEM", "ssl.keystore.location=" + writeFile(t, site.authority.Issue("broker", "127.0.0.1").PEM()),
			"ssl.truststore.type=PEM", "ssl.truststore.location=" + site.truststore,
			"listener.name.mutual.ssl.client.auth=required",
			"listener.name.login.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
			fmt.Sprintf(`listener.name.login.plain.sasl.jaas.config=%splain.PlainLoginModule required user_mirror=%[2]q user_reader=%[2]q user_nobody=%[2]q;`, modules, password),
			"listener.name.login.scram-sha-256.sasl.jaas.config=" + modules + "scram.ScramLoginModule required;",
			"listener.name.login.scram-sha-512.sasl.jaas.config=" + modules + "scram.ScramLoginModule required;",
			"listener.name.login.oauthbearer.sasl.jaas.config=" + modules + `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";`,
			"sasl.kerberos.service.name=kafka",
			"listener.name.kerberos.sasl.enabled.mechanisms=GSSAPI",
			"listener.name.kerberos.gssapi.sasl.jaas.config=" + site.realm.keytabLogin(brokerPrincipal),
		},
	}
	clusters := harness.StartAll(t, options, options)
	site.source, site.target = clusters[0], clusters[1]
	for _, c := range clusters {
		for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
			user := kadm.UpsertSCRAM{User: "mirror", Mechanism: mechanism, Iterations: 4096, Password: password}
			altered, err := c.Admin.AlterUserSCRAMs(context.Background(), nil, []kadm.UpsertSCRAM{user})
			harness.Check(t, err)
			harness.Check(t, altered.Error())
		}
		c.CreateTopic(t, "ready", 1)
		c.Settle(t)
	}
}

func writeFile(t harness.T, data []byte) string {
	t.Helper()
	path := filepath.Join(harness.TempDir(t), "file")
	harness.Check(t, os.WriteFile(path, data, 0o600))
	return path
}

// login is a listener, and the client properties to try on it.
type login struct {
	listener   string
	properties []string
}

// with returns the login with further properties, which win.
func (l login) with(properties ...string) login {
	return login{l.listener, slices.Concat(l.properties, properties)}
}

func certificateLogin(keystore string) login {
	return login{mutualTLS, []string{"security.protocol=SSL", "ssl.truststore.location=" + site.truststore, "ssl.keystore.location=" + keystore}}
}

func saslLogin(mechanism, options string) login {
	return login{saslTLS, []string{
		"security.protocol=SASL_SSL", "ssl.truststore.location=" + site.truststore,
		"sasl.mechanism=" + mechanism, "sasl.jaas.config=LoginModule required " + options + ";",
	}}
}

func passwordLogin(mechanism, user, password string) login {
	return saslLogin(mechanism, fmt.Sprintf("username=%q password=%q", user, password))
}
