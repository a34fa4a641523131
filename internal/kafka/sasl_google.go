package kafka

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"strings"
	"time"

	"cloud.google.com/go/compute/metadata"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/kferry/kferry/internal/config"
)

const (
	googleScope             = "https://www.googleapis.com/auth/cloud-platform"
	googlePrincipalVariable = "GOOGLE_MANAGED_KAFKA_AUTH_PRINCIPAL"
	googleRemedy            = "set GOOGLE_APPLICATION_CREDENTIALS to a service account's key file, or run where Google provides an identity"
)

// googleToken wraps an access token from Google's default credentials in the form that its managed Kafka takes.
// It looks for the credentials each time, so a new key file counts.
func googleToken(ctx context.Context) (token, error) {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: answerTimeout})
	credentials, err := google.FindDefaultCredentials(ctx, googleScope)
	if err != nil { // which may quote the key file
		return token{}, loginProblem("there are no usable Google credentials", googleRemedy)
	}
	access, err := credentials.TokenSource.Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return token{}, loginProblem(fmt.Sprintf("Google refused the credentials with status %d", refusal.Response.StatusCode), googleRemedy)
	} else if err != nil {
		return token{}, loginProblem("Google's token endpoint cannot be reached, or the key cannot be used", googleRemedy)
	}
	subject := cmp.Or(os.Getenv(googlePrincipalVariable), googlePrincipal(ctx, credentials, access))
	if subject == "" {
		return token{}, loginProblem("the Google credentials do not say whose they are", "set "+googlePrincipalVariable+" to the principal's email address")
	}
	claims, err := json.Marshal(map[string]any{"exp": access.Expiry.Unix(), "iat": time.Now().Unix(), "scope": "kafka", "sub": subject})
	encode := base64.RawURLEncoding.EncodeToString
	text := encode([]byte(`{"typ":"JWT","alg":"GOOG_OAUTH2_TOKEN"}`)) + "." + encode(claims) + "." + encode([]byte(access.AccessToken))
	return token{text: config.NewSecret(text), subject: subject, expires: access.Expiry}, err
}

func googlePrincipal(ctx context.Context, credentials *google.Credentials, access *oauth2.Token) string {
	if credentials.JSON == nil { // they came from the machine's metadata
		email, _ := metadata.EmailWithContext(ctx, "default")
		return email
	}
	var file struct {
		Email        string `json:"client_email"`
		Impersonates string `json:"service_account_impersonation_url"`
	}
	_ = json.Unmarshal(credentials.JSON, &file) // the library has read it
	if file.Impersonates != "" {
		return strings.TrimSuffix(path.Base(file.Impersonates), ":generateAccessToken")
	}
	identity, _ := access.Extra("id_token").(string) // a user's
	return cmp.Or(file.Email, claimsOf(identity).Email)
}
