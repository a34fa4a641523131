//go:build kafka

package security_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/kferry/kferry/test/harness"
)

const brokerPrincipal = "kafka/127.0.0.1"

// realm is an MIT Kerberos KDC on loopback, with one keytab for the brokers and the user mirror.
type realm struct {
	config, keytab, ticketCache string
}

// startRealm also points this process and its children at the realm.
func startRealm(t harness.T) *realm {
	dir, addr := harness.TempDir(t), harness.Addr(harness.FreePort(t))
	r := &realm{keytab: filepath.Join(dir, "keytab"), ticketCache: filepath.Join(dir, "tickets")}
	r.config = harness.WriteFile(t, "krb5.conf",
		"[libdefaults]", "default_realm = FERRY.TEST", "udp_preference_limit = 1",
		"dns_lookup_kdc = false", "dns_lookup_realm = false", "dns_canonicalize_hostname = false", "rdns = false",
		"[realms]", "FERRY.TEST = {", "kdc = "+addr, "}")
	profile := harness.WriteFile(t, "kdc.conf",
		"[realms]", "FERRY.TEST = {", `kdc_listen = ""`, "kdc_tcp_listen = "+addr,
		"database_name = "+filepath.Join(dir, "principals"), "key_stash_file = "+filepath.Join(dir, "stash"), "}",
		"[logging]", "default = STDERR")
	for name, value := range map[string]string{"KRB5_CONFIG": r.config, "KRB5_KDC_PROFILE": profile, "KAFKA_OPTS": ""} {
		harness.Check(t, os.Setenv(name, value))
	}

	run(t, "/usr/sbin/kdb5_util", "create", "-s", "-P", password)
	for _, principal := range []string{brokerPrincipal, "mirror"} {
		run(t, "/usr/sbin/kadmin.local", "addprinc", "-randkey", "+requires_preauth", principal)
		run(t, "/usr/sbin/kadmin.local", "ktadd", "-k", r.keytab, principal)
	}
	harness.Spawn(t, "kdc", exec.Command("/usr/sbin/krb5kdc", "-n")).WaitLog(t, "commencing operation")
	run(t, "kinit", "-k", "-t", r.keytab, "-c", r.ticketCache, "mirror")
	return r
}

func run(t harness.T, program string, args ...string) {
	t.Helper()
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
}

func (r *realm) keytabLogin(principal string) string {
	return fmt.Sprintf(`com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true keyTab=%q principal="%s@FERRY.TEST";`, r.keytab, principal)
}

func kerberosLogin(jaas string) login {
	return login{kerberos, []string{"security.protocol=SASL_PLAINTEXT", "sasl.kerberos.service.name=kafka", "sasl.jaas.config=" + jaas}}
}
