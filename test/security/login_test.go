//go:build kafka

package security_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/test/harness"
	"github.com/kferry/kferry/test/pki"
)

// describe tries a login through the binary, which uses the franz-go client for this.
func (l login) describe(t *testing.T) harness.Result {
	return harness.Kferry(t, "topics", "--describe", "--topic", "ready", "--log-level", "debug",
		"--bootstrap-server", site.source.Via(l.listener), "--command-config", harness.WriteFile(t, "client.properties", l.properties...))
}

// dial tries a login on a raw connection.
func (l login) dial(t *testing.T) error {
	settings, err := config.LoadClient(harness.WriteFile(t, "client.properties", l.properties...))
	harness.Check(t, err)
	settings.Cluster, settings.Bootstrap = "A", []string{site.source.Via(l.listener)}
	client, err := kafka.Open(settings, slog.New(slog.DiscardHandler))
	harness.Check(t, err)
	defer client.Close()
	return client.Explain(askForTopic(t, client, settings.Bootstrap[0]), kafka.Need{})
}

func askForTopic(t *testing.T, client *kafka.Client, addr string) error {
	conn, err := client.Dial(t.Context(), addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	deadline := time.Now().Add(harness.Patience)
	call, err := conn.Send(&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: new("ready")}}}, deadline)
	if err != nil {
		return err
	}
	resp, err := conn.Receive(call, deadline)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(resp.(*kmsg.MetadataResponse).Topics[0].ErrorCode)
}

// toolLogins have stores made by keytool and openssl, as users' are.
func toolLogins(t *testing.T) map[string]login {
	me, dir := site.authority.Issue("mirror"), t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	pem := writeFile(t, me.PEM())
	run(t, "openssl", "pkcs12", "-export", "-in", pem, "-name", "me", "-passout", "pass:"+password, "-out", in("keys.p12"))
	run(t, "keytool", "-importkeystore", "-srckeystore", in("keys.p12"), "-srcstorepass", password, "-srcalias", "me",
		"-destkeystore", in("keys.jks"), "-deststoretype", "JKS", "-deststorepass", password, "-destkeypass", "key-password")
	for _, format := range []string{"JKS", "PKCS12"} {
		run(t, "keytool", "-importcert", "-noprompt", "-file", site.truststore, "-keystore", in("trust."+format), "-storetype", format, "-storepass", password)
	}
	run(t, "openssl", "pkcs8", "-topk8", "-v1", "PBE-SHA1-3DES", "-in", pem, "-passout", "pass:"+password, "-out", in("key.pem"))
	sealed, err := os.ReadFile(in("key.pem"))
	harness.Check(t, err)
	passwords := []string{"ssl.keystore.password=" + password, "ssl.truststore.password=" + password}
	return map[string]login{
		"JKS":           certificateLogin(in("keys.jks")).with(passwords...).with("ssl.key.password=key-password", "ssl.truststore.location="+in("trust.JKS")),
		"PKCS12":        certificateLogin(in("keys.p12")).with(passwords...).with("ssl.truststore.location=" + in("trust.PKCS12")),
		"PEM":           certificateLogin(pem),
		"PEM with 3DES": certificateLogin(writeFile(t, append(sealed, me.ChainPEM()...))).with("ssl.key.password=" + password),
		"TLS 1.2":       certificateLogin(pem).with("ssl.protocol=TLSv1.2"),
	}
}

func TestLogins(t *testing.T) {
	t.Parallel()
	logins := toolLogins(t)
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		logins[mechanism] = passwordLogin(mechanism, "mirror", password)
	}
	logins["OAuth endpoint"] = startIssuer(t).login(password, "kafka")
	logins["OAuth unsecured"] = saslLogin("OAUTHBEARER", `unsecuredLoginStringClaim_sub=mirror unsecuredLoginListClaim_scope="|other|kafka"`)
	logins["keytab"] = kerberosLogin(site.realm.keytabLogin("mirror"))
	logins["ticket cache"] = kerberosLogin(fmt.Sprintf("LoginModule required useTicketCache=true ticketCache=%q;", site.realm.ticketCache))
	for name, l := range logins {
		t.Run(name, func(t *testing.T) {
			got := l.describe(t)
			if !strings.Contains(got.OK(t), "Topic: ready") || strings.Contains(got.Stderr, password) {
				t.Errorf("got %+v", got)
			}
			harness.Check(t, l.dial(t))
		})
	}
}

func TestFailedLoginsSayWhy(t *testing.T) {
	t.Parallel()
	const wrong = "wrong-" + password
	plain, tokens := passwordLogin("PLAIN", "mirror", password), startIssuer(t)
	certified, stranger := certificateLogin(writeFile(t, site.authority.Issue("mirror").PEM())), pki.NewAuthority("authority")
	for _, c := range []struct {
		want string
		login
	}{
		{`refused the PLAIN login of user "mirror"`, passwordLogin("PLAIN", "mirror", wrong)},
		{"refused the SCRAM-SHA-512 login", passwordLogin("SCRAM-SHA-512", "mirror", wrong)},
		{"refused the OAUTHBEARER login", tokens.login(password, "other")},
		{"401 (invalid_client)", tokens.login(wrong, "kafka")},
		{"KDC_ERR_C_PRINCIPAL_UNKNOWN", kerberosLogin(site.realm.keytabLogin("unknown"))},
		{"KDC_ERR_S_PRINCIPAL_UNKNOWN", kerberosLogin(site.realm.keytabLogin("mirror")).with("sasl.kerberos.service.name=other")},
		{"does not accept the SASL mechanism PLAIN", login{kerberos, plain.with("security.protocol=SASL_PLAINTEXT").properties}},
		{"does not expect a SASL login", certified.with(plain.properties...)},
		{"wants a SASL login", plain.with("security.protocol=SSL")},
		{"SSL or SASL_SSL", login{saslTLS, nil}},
		{"PLAINTEXT or SASL_PLAINTEXT", login{kerberos, plain.properties}},
		{"is not trusted", plain.with("ssl.truststore.location=" + writeFile(t, stranger.ChainPEM()))},
		{"wants a client certificate", certificateLogin("")},
		{"wants a client certificate", certificateLogin("").with("ssl.protocol=TLSv1.2")},
		{"wants a client certificate", certificateLogin(writeFile(t, stranger.Issue("mirror").PEM()))},
	} {
		t.Run(c.want, func(t *testing.T) {
			got := c.describe(t)
			for _, text := range []string{got.Stdout, fmt.Sprint(c.dial(t))} {
				if !strings.Contains(text, c.want) || strings.Contains(text+got.Stderr, password) {
					t.Errorf("got %s", text)
				}
			}
		})
	}
}
