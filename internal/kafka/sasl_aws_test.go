package kafka

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
)

// isolateAWS leaves the SDK nothing but static keys: no real profile, and no instance metadata.
func isolateAWS(t *testing.T) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", writeFile(t, nil))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", writeFile(t, []byte("[mirror]\naws_access_key_id=profile-id\naws_secret_access_key=profile-secret\n")))
	t.Setenv("AWS_ACCESS_KEY_ID", "env-id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "env-secret")
	t.Setenv("AWS_REGION", "eu-west-1")
}

// checkSignature verifies a presigned request by Signature Version 4, as MSK would.
func checkSignature(t *testing.T, host string, query url.Values, id, secret string) {
	t.Helper()
	signature, date := query.Get("X-Amz-Signature"), query.Get("X-Amz-Date")
	query.Del("X-Amz-Signature")
	scope := date[:8] + "/eu-west-1/kafka-cluster/aws4_request"
	canonical := fmt.Sprintf("GET\n/\n%s\nhost:%s\n\nhost\n%x", query.Encode(), host, sha256.Sum256(nil))
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", date, scope, sha256.Sum256([]byte(canonical)))
	key := []byte("AWS4" + secret)
	for _, part := range append(strings.Split(scope, "/"), toSign) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	if signature != fmt.Sprintf("%x", key) || query.Get("X-Amz-Credential") != id+"/"+scope || query.Get("Action") != "kafka-cluster:Connect" {
		t.Errorf("%v is not signed by %s", query, id)
	}
}

func iamLogin(options string) []string {
	return []string{"security.protocol=SASL_PLAINTEXT", "sasl.mechanism=AWS_MSK_IAM", "sasl.jaas.config=Module required " + options + ";"}
}

func TestWhatACredentialProcessPrintsIsNotShown(t *testing.T) {
	isolateAWS(t)
	t.Setenv("AWS_CONFIG_FILE", writeFile(t, []byte("[profile helper]\ncredential_process = echo SecretAccessKey=hunter2\n")))
	addr, _ := recordLogins(t, "")
	err := askRaw(t, mustOpen(t, addr, iamLogin("awsProfileName=helper awsAddDefaultProviders=false")...))
	wantProblem(t, err, problem.Login, "AWS credentials")
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("%q quotes the process", err)
	}
}

func TestIAMLoginIsSignedWithTheChosenCredentials(t *testing.T) {
	isolateAWS(t)
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("RoleArn") != "arn:aws:iam::1:role/mirror" || r.FormValue("ExternalId") != "outside" || !strings.Contains(r.Header.Get("Authorization"), "=base-id/") {
			http.Error(w, "denied", http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>role-id</AccessKeyId><SecretAccessKey>role-secret</SecretAccessKey>
			<SessionToken>session</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	}))
	defer sts.Close()
	t.Setenv("AWS_ENDPOINT_URL_STS", sts.URL)
	addr, latest := recordLogins(t, `{"version":"2020_10_22"}`)

	const role = `awsRoleArn="arn:aws:iam::1:role/mirror" awsRoleExternalId=outside awsRoleAccessKeyId=base-id awsRoleSecretAccessKey=base-secret`
	for options, signer := range map[string]string{
		"": "env", "awsProfileName=mirror": "profile", role: "role",
		// As in aws-msk-iam-auth, the first source that has credentials serves.
		"awsProfileName=absent": "env", "awsProfileName=mirror " + role: "profile", "awsProfileName=absent " + role: "role",
	} {
		check(t, errors.Join(askBoth(t, mustOpen(t, addr, iamLogin(options)...))...))
		var fields map[string]string
		check(t, json.Unmarshal([]byte(latest()), &fields))
		query := url.Values{}
		for name, value := range fields {
			if name == "action" || strings.HasPrefix(name, "x-amz-") {
				query.Set(strings.Replace(http.CanonicalHeaderKey(name), "Signedheaders", "SignedHeaders", 1), value)
			}
		}
		checkSignature(t, "127.0.0.1", query, signer+"-id", signer+"-secret")
	}
	wantProblem(t, askRaw(t, mustOpen(t, addr, iamLogin(`awsRoleArn="arn:aws:iam::1:role/other" awsAddDefaultProviders=false`)...)), problem.Login, "AWS credentials", "403")
	t.Setenv("AWS_REGION", "")
	wantProblem(t, askRaw(t, mustOpen(t, addr, iamLogin("")...)), problem.Login, "AWS_REGION")
}

func TestIAMBearerTokenIsAPresignedRequest(t *testing.T) {
	isolateAWS(t)
	addr, latest := recordLogins(t, "")
	properties := append(oauthLogin("", ""), "sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler")
	check(t, askRaw(t, mustOpen(t, addr, properties...)))
	text, err := base64.RawURLEncoding.DecodeString(strings.Trim(strings.TrimPrefix(latest(), "n,,\x01auth=Bearer "), "\x01"))
	check(t, err)
	signed, err := url.Parse(string(text))
	check(t, err)
	query := signed.Query()
	query.Del("User-Agent")
	checkSignature(t, "kafka.eu-west-1.amazonaws.com", query, "env-id", "env-secret")
}

func TestTheRegionIsFoundInAnyHostName(t *testing.T) {
	for host, want := range map[string]string{
		"b-1.orders-eu-west-1.abc.c2.kafka.us-east-2.amazonaws.com":      "us-east-2",
		"vpce-0a1b-c2d3.vpce-svc-0123.ap-southeast-1.vpce.amazonaws.com": "ap-southeast-1",
		"boot-x.c1.kafka-serverless.us-gov-west-1.amazonaws.com":         "us-gov-west-1",
		"kafka.corp.example": "",
	} {
		if got := regionIn(host); got != want {
			t.Errorf("the region of %s is %q, want %q", host, got, want)
		}
	}
}
