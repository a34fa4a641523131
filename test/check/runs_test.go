package check_test

import (
	"testing"

	"github.com/kferry/kferry/test/harness"
)

func TestFilesThatTheirOwnersRunAreAccepted(t *testing.T) {
	for file, name := range map[string]string{
		"policy-aws-sample.properties": "orders", "comment-on-disabled-flow.properties": "A.orders", "strimzi-resource.yaml": "A.orders",
		"connect-two-source-connectors.json": "A.orders", "connect-regexrouter.json": "orders", "login-google.json": "A.orders",
		"login-strimzi-oauth.properties": "A.orders",
	} {
		args := []string{"check", "testdata/runs/" + file, "--offline", "--topics", "orders"}
		expect(t, harness.Kferry(t, append(args, "--all")...), 0, "is valid", "NOT made-up-secret")
		expect(t, harness.Kferry(t, append(args, "--json")...), 0, `"orders":"`+name+`"`, "NOT made-up-secret")
	}
}

func TestAFatalErrorIsJSONWhereTheLogIs(t *testing.T) {
	result := harness.Kferry(t, "run", harness.WriteFile(t, "mm2.properties", "clusters = A"), "--log-format", "json")
	expect(t, result, 2, `{"time":`, `"level":"ERROR"`, `"kind":"config"`, "fewer than two clusters", "NOT kferry:")
}
