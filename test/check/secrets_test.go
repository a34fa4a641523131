package check_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kferry/kferry/internal/cli"
	"github.com/kferry/kferry/test/harness"
)

// mark is in every secret, and does not look like the word for one.
const mark = "zebra-quilt"

const pemBundle = "-----BEGIN PRIVATE KEY-----\n" + mark + "\n-----END PRIVATE KEY-----\n-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"

// withSecrets has every kind of secret, each of them below a value that check prints.
func withSecrets(secret string) []string {
	return []string{
		"clusters = A, B",
		"config.providers = env",
		"config.providers.env.class = org.apache.kafka.common.config.provider.EnvVarConfigProvider",
		"A->B.enabled = true",
		"A.bootstrap.servers = a.invalid:9092",
		"A.ssl.key.password = " + secret,
		"A.security.protocol = SASL_SSL",
		"A.sasl.mechanism = PLAIN",
		`A.sasl.jaas.config = org.apache.kafka.common.security.plain.PlainLoginModule required \`,
		`  username="mirror" \`,
		`  password="` + secret + `";`,
		"topics = orders, pay.*",
		"A.ssl.keystore.password = " + secret,
		"A.client.id = mover",
		`A.ssl.keystore.key = -----BEGIN PRIVATE KEY-----\`,
		secret + `\`,
		"-----END PRIVATE KEY-----",
		"A.ssl.keystore.certificate.chain = ${env:BUNDLE}",
		"B.bootstrap.servers = b.invalid:9092",
		"B.security.protocol = SASL_SSL",
		"B.sasl.mechanism = OAUTHBEARER",
		"B.sasl.oauthbearer.token.endpoint.url = https://me:" + secret + "@login.invalid/token",
		"B.ssl.truststore.location = /etc/ca.pem",
		"B.ssl.truststore.password = " + secret,
		"groups = billing",
		`B.sasl.jaas.config = org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required clientId="me" clientSecret="` + secret + `";`,
		"replication.factor = 3",
		"schema.registry.basic.auth.user.info = me:" + secret,
	}
}

// mangle makes one of the slips that people and their editors make.
func mangle(random *rand.Rand, lines []string) []string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	at := random.IntN(len(lines) - 1)
	line := lines[at]
	key, value, _ := strings.Cut(line, " = ")
	switch random.IntN(10) {
	case 0:
		lines[at] = line + pick(`\`, ` \`, `,\`)
	case 1:
		lines[at] = strings.TrimSuffix(line, `\`) + pick("", `\ `)
	case 2:
		return slices.Replace(lines, at, at+2, line+pick("", " ", ",", `\n`)+lines[at+1])
	case 3:
		lines[at] = regexp.MustCompile(`"`).ReplaceAllStringFunc(line, func(string) string { return pick(`"`, `"`, "“", "”", "'", "") })
	case 4:
		lines[at] = strings.Replace(line, " = ", pick(": ", " ", "=", " =\n", ""), 1)
	case 5:
		typo := random.IntN(len(key) + 1)
		lines[at] = line[:typo] + line[min(typo+1, len(line)):]
	case 6:
		lines[at] = pick(strings.ToUpper(key), "#"+key, "A->B."+key) + " = " + value
	case 7:
		lines[at] = key + " = " + pick("${env:BUNDLE}", "${env:LOGIN}", "https://me:"+mark+"@host.invalid:9092")
	case 8:
		lines[at] = strings.Replace(line, mark, "\n"+mark, 1)
	case 9:
		return slices.Delete(lines, at, at+1)
	}
	return lines
}

// asConnector writes the lines that have a key as a connector's configuration.
func asConnector(lines []string) []string {
	keys := map[string]string{"connector.class": "MirrorSourceConnector", "source.cluster.alias": "A", "target.cluster.alias": "B"}
	prefixes := strings.NewReplacer("A->B.", "", "A.", "source.cluster.", "B.", "target.cluster.")
	for line := range strings.SplitSeq(strings.ReplaceAll(strings.Join(lines, "\n"), "\\\n", ""), "\n") {
		if key, value, ok := strings.Cut(line, " = "); ok {
			keys[prefixes.Replace(key)] = value
		}
	}
	text, _ := json.MarshalIndent(keys, "", " ")
	return []string{string(text)}
}

// checkInProcess spares thousands of files a process each. It requires that no output has the mark.
func checkInProcess(t *testing.T, path string, lines []string) (code int) {
	t.Helper()
	text := strings.Join(lines, "\n")
	harness.Check(t, os.WriteFile(path, []byte(text), 0o600))
	for _, flag := range []string{"--all=false", "--all", "--json"} {
		var out strings.Builder
		code = cli.Main(t.Context(), []string{"check", path, "--offline", "--topics", "orders", flag}, nil, &out, &out)
		for line := range strings.Lines(strings.ToLower(out.String())) {
			if strings.Contains(line, "zebra") || strings.Contains(line, "quilt") {
				t.Fatalf("check %s shows a secret: %s\nof this file:\n%s", flag, line, text)
			}
		}
		if code == 2 {
			break // a refusal has one form
		}
	}
	return code
}

func TestNoSlipInAFileShowsASecret(t *testing.T) {
	t.Setenv("BUNDLE", pemBundle)
	t.Setenv("LOGIN", `a.b.PlainLoginModule required username="me" password="`+mark+`";`)
	path := filepath.Join(t.TempDir(), "file")
	for _, sound := range [][]string{withSecrets(mark), asConnector(withSecrets(mark))} {
		if code := checkInProcess(t, path, sound); code != 0 {
			t.Fatalf("the sound file gets exit code %d", code)
		}
	}
	for _, slip := range []string{
		"#A.ssl.keystore.key = -----BEGIN PRIVATE KEY-----\\\na." + mark + "=1",
		"A.ssl.key.password =\n" + mark + "A.security.protocol = SSL",
	} {
		checkInProcess(t, path, append(withSecrets(mark), "tasks.max = 1", slip))
	}
	codes := map[int]int{}
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		lines := withSecrets([]string{mark, mark + "==", mark + " x", "a." + mark + "=1", mark + ":7/#x"}[random.IntN(5)])
		for range 1 + random.IntN(3) {
			lines = mangle(random, lines)
		}
		if seed%4 == 0 {
			lines = asConnector(lines)
		}
		codes[checkInProcess(t, path, lines)]++
	}
	if codes[0] < 200 || codes[2] < 200 {
		t.Errorf("too few files are taken, or too few refused: %v", codes)
	}
}

func TestASecretUnderTheWrongKeyIsNotShown(t *testing.T) {
	t.Setenv("BUNDLE", pemBundle)
	t.Setenv("BARE", mark)
	path := filepath.Join(t.TempDir(), "file")
	// A word in the file under one of these is the user's name for something, and nothing can tell it from a password.
	takesNames := regexp.MustCompile(`^(topics|groups|config\.properties|client\.|group\.id|kferry\.rename|kferry\..*\.topics)|alias$|separator$|storage\.topic$|service\.name$|scope$`)
	namesTopics := regexp.MustCompile(`alias$|separator$`)
	keys := regexp.MustCompile("`([a-z][a-z.*-]+)`").FindAllStringSubmatch(strings.SplitN(string(readFile(t, "../../docs/configuration.md")), "## Reference", 2)[1], -1)
	if len(keys) < 100 {
		t.Fatal("the manual lists too few keys:", len(keys))
	}
	for _, match := range keys {
		key := strings.ReplaceAll(match[1], "*", "env")
		values := []string{"${env:BUNDLE}", "https://me:a," + mark + "@host.invalid:9092", `x password="` + mark + `"`}
		if !takesNames.MatchString(key) {
			values = append(values, mark)
		}
		if !namesTopics.MatchString(key) {
			values = append(values, "${env:BARE}")
		}
		for _, value := range values {
			lines := withSecrets("other")
			for _, prefix := range []string{"", "A.", "B.", "A.consumer.", "A->B."} {
				lines = append(lines, fmt.Sprintf("%s%s = %s", prefix, key, value))
			}
			checkInProcess(t, path, lines)
		}
	}
}

func TestAWorkerLogsAndServesNoSecret(t *testing.T) {
	nobody := harness.Addr(harness.FreePort(t))
	lines := []string{
		"clusters = A, B", "bootstrap.servers = " + nobody, "A->B.enabled = true", "security.protocol = SASL_SSL", "sasl.mechanism = PLAIN",
		`sasl.jaas.config = org.apache.kafka.common.security.plain.PlainLoginModule required username="mirror" password="` + mark + `";`,
		"ssl.key.password =", "a." + mark + "=1", "ssl.keystore.type = " + mark,
	}
	w := harness.StartWorker(t, harness.WriteFile(t, "mm2.properties", lines...), "--log-level", "debug")
	w.WaitEvent(t, harness.Event{"kind": "unreachable"})
	_, shown := w.Get(t, "/v2/status")
	_, metrics := w.Get(t, "/metrics")
	w.Stop(t)
	shown += metrics + w.Log()
	for _, key := range []string{"ssl.keystore.location", "ssl.enabled.protocols"} {
		result := harness.Kferry(t, "run", harness.WriteFile(t, "mm2.properties", append(lines, key+" = "+mark)...))
		expect(t, result, 2, key)
		shown += result.Stderr
	}
	for _, args := range [][]string{
		{"check", strings.Join(lines, "\n")},
		{"run", harness.WriteFile(t, "mm2.properties", lines...), "--http-users", "me:" + mark},
		{"run", harness.WriteFile(t, "mm2.properties", lines...), "--http-cert=" + pemBundle, "--http-key=" + pemBundle},
	} {
		result := harness.Kferry(t, args...) // each has a file's text in place of its path
		expect(t, result, 2)
		shown += result.Stderr
	}
	if strings.Contains(shown, mark) {
		t.Errorf("a secret shows in:\n%s", shown)
	}
}
