package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
)

// awsAccount tries sources of credentials in the order of aws-msk-iam-auth, so that a file gives the same principal:
// the named profile, the role, and the SDK's default chain. The SDK caches and renews them.
type awsAccount struct {
	sources  []aws.CredentialsProvider
	region   string
	problems *problem.Log
}

func loadAWSAccount(login config.JAAS, log *slog.Logger) (*awsAccount, error) {
	load := func(profile string) (aws.Config, error) {
		return awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithSharedConfigProfile(profile), awsconfig.WithCredentialsCacheOptions(renewAWSEarly))
	}
	usual, err := load("")
	if err != nil {
		return nil, err
	}
	account := &awsAccount{region: usual.Region, problems: problem.NewLog(log)}
	if name := login.Option("awsProfileName"); name != "" {
		named, err := load(name)
		if err != nil {
			named.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return aws.Credentials{}, err })
		}
		account.sources, account.region = append(account.sources, named.Credentials), cmp.Or(usual.Region, named.Region)
	}
	if login.Option("awsRoleArn") != "" {
		account.sources = append(account.sources, assumeRole(usual, login))
	}
	if len(account.sources) == 0 || !strings.EqualFold(login.Option("awsAddDefaultProviders"), "false") {
		account.sources = append(account.sources, usual.Credentials)
	}
	return account, nil
}

func assumeRole(base aws.Config, login config.JAAS) aws.CredentialsProvider {
	if id := login.Option("awsRoleAccessKeyId"); id != "" {
		base.Credentials = credentials.NewStaticCredentialsProvider(id, login.Option("awsRoleSecretAccessKey"), login.Option("awsRoleSessionToken"))
	}
	service := sts.NewFromConfig(base, func(o *sts.Options) { o.Region = cmp.Or(login.Option("awsStsRegion"), o.Region, "aws-global") })
	return aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(service, login.Option("awsRoleArn"), func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = cmp.Or(login.Option("awsRoleSessionName"), "aws-msk-iam-auth") // part of the principal, which a policy may name
		if id := login.Option("awsRoleExternalId"); id != "" {
			o.ExternalID = &id
		}
	}), renewAWSEarly)
}

// renewAWSEarly keeps a session from starting on credentials that are about to end.
func renewAWSEarly(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 2 * time.Minute }

// retrieve fails with the first source's reason, and logs that if a later one serves.
func (a *awsAccount) retrieve(ctx context.Context) (aws.Credentials, error) {
	var first, passedOver error
	for _, source := range a.sources {
		keys, err := source.Retrieve(ctx)
		if err == nil {
			a.problems.Report("choosing AWS credentials", passedOver)
			return keys, nil
		}
		if first == nil {
			first = loginProblem("there are no usable AWS credentials", "provide them by environment, profile or role ("+awsCause(err)+")")
			passedOver = loginProblem("the AWS profile or role in sasl.jaas.config gives no credentials, so the next ones are used ("+awsCause(err)+")",
				"mend it, or remove it; awsAddDefaultProviders=false keeps the default ones out")
		}
	}
	return aws.Credentials{}, first
}

// awsCause leaves out what a service or a credential_process said, which can repeat the keys.
func awsCause(err error) string {
	if holds[*processcreds.ProviderError](err) {
		return "the profile's credential_process failed, or printed something other than credentials"
	}
	answer, answered := errors.AsType[*awshttp.ResponseError](err)
	if !answered || answer.HTTPStatusCode() == 0 {
		return err.Error()
	}
	cause := fmt.Sprintf("AWS answered with status %d", answer.HTTPStatusCode())
	var coded interface{ ErrorCode() string }
	if errors.As(err, &coded) {
		cause += ", " + coded.ErrorCode()
	}
	return cause
}
