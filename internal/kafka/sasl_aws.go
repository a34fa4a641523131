package kafka

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/kferry/kferry/internal/config"
)

// newAWS logs in to Amazon MSK with a presigned request to connect: as JSON for AWS_MSK_IAM, or as a bearer token.
func newAWS(settings config.SASL, log *slog.Logger) (*mechanism, error) {
	account, err := loadAWSAccount(settings.Login, log)
	if err != nil {
		return nil, configProblem("the AWS settings cannot be loaded: "+err.Error(), "check awsProfileName in sasl.jaas.config, and the AWS config files")
	}
	begin := func(ctx context.Context, addr string) (sasl.Session, []byte, error) {
		ctx, cancel := context.WithTimeout(ctx, answerTimeout)
		defer cancel()
		keys, err := account.retrieve(ctx)
		if err != nil {
			return nil, nil, err
		}
		host, _, _ := net.SplitHostPort(addr) // it has been dialled
		region := cmp.Or(regionIn(host), account.region)
		if region == "" {
			return nil, nil, loginProblem("the AWS region cannot be told from the brokers' host names", "set the environment variable AWS_REGION")
		}
		if settings.OAuth.FromAWS {
			host = "kafka." + region + ".amazonaws.com"
		}
		signed, err := presignConnect(ctx, keys, host, region)
		if err != nil {
			return nil, nil, err
		}
		if settings.OAuth.FromAWS {
			token := base64.RawURLEncoding.EncodeToString([]byte(signed.String() + "&User-Agent=" + softwareName))
			return oauth.Auth{Token: token}.AsMechanism().Authenticate(ctx, addr)
		}
		fields := map[string]string{"version": "2020_10_22", "host": host, "user-agent": softwareName}
		for name, values := range signed.Query() {
			fields[strings.ToLower(name)] = values[0]
		}
		message, err := json.Marshal(fields)
		return oneMessage{}, message, err
	}
	return &mechanism{settings.Mechanism, begin, func() string { return "" }}, nil
}

// oneMessage is a login that any answer but an error completes.
type oneMessage struct{}

func (oneMessage) Challenge([]byte) (bool, []byte, error) { return true, nil, nil }

var awsRegion = regexp.MustCompile(`\b[a-z]{2}(-gov|-iso[a-z]?)?-(north|south|east|west|central)(east|west)?-\d\b`)

// regionIn finds a region's id anywhere in a host's name, since a VPC endpoint's has more after it. A cluster's own
// name comes first, and may have one too.
func regionIn(host string) string {
	if all := awsRegion.FindAllString(host, -1); len(all) > 0 {
		return all[len(all)-1]
	}
	return ""
}

func presignConnect(ctx context.Context, keys aws.Credentials, host, region string) (*url.URL, error) {
	req := &http.Request{
		Method: http.MethodGet, Header: http.Header{},
		URL: &url.URL{Scheme: "https", Host: host, Path: "/", RawQuery: "Action=kafka-cluster%3AConnect&X-Amz-Expires=900"},
	}
	signed, _, err := signer.NewSigner().PresignHTTP(ctx, keys, req, fmt.Sprintf("%x", sha256.Sum256(nil)), "kafka-cluster", region, time.Now())
	if err != nil {
		return nil, err
	}
	return url.Parse(signed)
}
