// Package check_test runs `kferry check` as users do.
package check_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/kferry/kferry/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestFilesMeanWhatTheyMeanToMirrorMaker(t *testing.T) {
	files, err := filepath.Glob("testdata/*.properties")
	if err != nil || len(files) == 0 {
		t.Fatal("no cases:", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			var want struct {
				Env                     map[string]string
				Topics, Groups, Refused []string
				Flows                   any
			}
			harness.Check(t, json.Unmarshal(readFile(t, strings.TrimSuffix(file, ".properties")+".json"), &want))
			command := harness.Command{Args: []string{
				"check", file, "--offline", "--topics", strings.Join(want.Topics, ","), "--groups", strings.Join(want.Groups, ","), "--all",
			}}
			for name, value := range want.Env {
				command.Env = append(command.Env, name+"="+value)
			}
			text := command.Run(t)
			command.Args = append(command.Args, "--json")
			result := command.Run(t)
			requireNoPassword(t, string(readFile(t, file)), text.Stdout+text.Stderr+result.Stdout+result.Stderr)
			if want.Refused != nil {
				expect(t, result, 2, want.Refused...)
				return
			}
			expect(t, result, 0)
			var got struct{ Flows any }
			harness.Check(t, json.Unmarshal([]byte(result.Stdout), &got))
			if !reflect.DeepEqual(got.Flows, want.Flows) {
				t.Errorf("got  %v\nwant %v", got.Flows, want.Flows)
			}
		})
	}
}

func requireNoPassword(t *testing.T, file, output string) {
	t.Helper()
	for _, password := range regexp.MustCompile(`password ?= ?["']?([\w'=/:-]{4,})`).FindAllStringSubmatch(file, -1) {
		if strings.Contains(output, password[1]) {
			t.Errorf("the output has the password %s", password[1])
		}
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	harness.Check(t, err)
	return data
}

// expect requires an exit code, and phrases in the output. Runs of spaces count as one.
func expect(t *testing.T, result harness.Result, code int, phrases ...string) {
	t.Helper()
	output := strings.Join(strings.Fields(result.Stdout+result.Stderr), " ")
	ok := result.Code == code
	for _, phrase := range phrases {
		phrase, forbidden := strings.CutPrefix(phrase, "NOT ")
		if strings.Contains(output, phrase) == forbidden {
			ok = false
			t.Errorf("the output has %q: %t", phrase, forbidden)
		}
	}
	if !ok {
		t.Fatalf("exit code %d, want %d:\n%s%s", result.Code, code, result.Stdout, result.Stderr)
	}
}

func offlineFile(t *testing.T, lines ...string) string {
	t.Helper()
	return harness.WriteFile(t, "mm2.properties", append([]string{
		"clusters = A, B", "A.bootstrap.servers = a.invalid:9092", "B.bootstrap.servers = b.invalid:9092", "A->B.enabled = true",
	}, lines...)...)
}

func TestTextGivesTheRuleForEachNameAndTheLineOfEachMistake(t *testing.T) {
	file := offlineFile(t, "topics = orders.*, pay", "topics.exclude = .*-test", "replicaton.factor = 3", "tasks.max = 4")
	expect(t, harness.Kferry(t, "check", file, "--offline", "--topics", "orders,orders-test,other,B.pay", "--groups", "a \"b\x1b[2J"), 0,
		"orders copied to A.orders matches orders.* in topics",
		"orders-test skipped matches .*-test in topics.exclude",
		"other skipped matches nothing in topics",
		"B.pay skipped a cycle",
		`a "b\x1b[2J copied`,
		"line 7 replicaton.factor is not a known key; did you mean replication.factor?",
		"not needed line 8 tasks.max",
		"The file is valid: 1 flow, 1 warning.")
}

func TestNamesThatCollideAreRefused(t *testing.T) {
	file := offlineFile(t, "kferry.rename.all.pattern = (eu|us)-(.*)", "kferry.rename.all.replacement = $2")
	expect(t, harness.Kferry(t, "check", file, "--offline", "--topics", "eu-orders,us-pay"), 0, "eu-orders copied to orders")
	expect(t, harness.Kferry(t, "check", file, "--offline", "--topics", "eu-orders,us-orders"), 1, `eu-orders, us-orders collide: each would be "orders"`)
}

func TestWhatIsNoConfigurationGetsOneLine(t *testing.T) {
	for path, cause := range map[string]string{
		filepath.Join(t.TempDir(), "absent"):                           "no such file",
		t.TempDir():                                                    "is a directory",
		harness.WriteFile(t, "empty"):                                  "clusters is not set",
		harness.WriteFile(t, "binary", "PK\x03\x04\x00"):               "not text",
		harness.WriteFile(t, "large", strings.Repeat("#", 10_000_001)): "10 MB",
	} {
		result := harness.Kferry(t, "check", path, "--offline")
		expect(t, result, 2, path, cause)
		if result.Stdout != "" || strings.Count(result.Stderr, "\n") != 1 {
			t.Errorf("want one line on stderr, got %+v", result)
		}
	}
}
