package api_test

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/kferry/kferry/internal/api"
	"github.com/kferry/kferry/test/pki"
)

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTLSAndLogins(t *testing.T) {
	authority := pki.NewAuthority("root")
	identity := authority.Issue("worker", "127.0.0.1")
	hash, _ := bcrypt.GenerateFromPassword([]byte("hashed"), bcrypt.MinCost)
	server, err := api.Listen(api.Options{
		Address: "127.0.0.1:0", CertFile: writeFile(t, string(identity.ChainPEM())), KeyFile: writeFile(t, string(identity.KeyPEM(""))),
		UsersFile: writeFile(t, "# who may look\r\nann:plain:text\r\n\r\nbob:"+string(hash)+"\r\n"),
	}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { server.Serve(ctx, []api.Flow{calm("A", "B", "orders")}) })
	defer serving.Wait()
	defer stop()

	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authority.Pool()}}}
	for _, c := range []struct {
		login, path string
		code        int
	}{
		{"", "/", 401}, {"", "/metrics", 401}, {"", "/v2/status", 401}, {"", "/v2/openapi.json", 401},
		{"", "/healthz", 200}, {"", "/readyz", 200}, {"", "/v2/health-check", 200},
		{"ann:plain:text@", "/v2/status", 200}, {"ann:plain@", "/v2/status", 401}, {"eve:hashed@", "/", 401},
		{"bob:wrong@", "/", 401}, {"bob:hashed@", "/", 200}, {"bob:hashed@", "/metrics", 200}, {"bob:wrong@", "/", 401},
		{"", "/healthz?" + strings.Repeat("x", 30_000), 431},
	} {
		if code, text := send(t, client, http.MethodGet, "https://"+c.login+server.Address()+c.path, nil); code != c.code {
			t.Errorf("%s%.20s: %d %s", c.login, c.path, code, text)
		}
	}
}

func TestBadOptionsAreRefusedWithoutASecret(t *testing.T) {
	for says, options := range map[string]api.Options{
		"--http-key":     {CertFile: "cert.pem"},
		"for HTTPS":      {CertFile: writeFile(t, "secret"), KeyFile: writeFile(t, "secret")},
		"no such file":   {UsersFile: filepath.Join(t.TempDir(), "absent")},
		"names no user":  {UsersFile: writeFile(t, "# nobody\n")},
		"line 2":         {UsersFile: writeFile(t, "ann:secret\nsecret\n")},
		"sound bcrypt":   {UsersFile: writeFile(t, "ann:$apr1$secret\n")},
		"is over":        {UsersFile: writeFile(t, strings.Repeat("ann:secret\n", 200_000))},
		"free HOST:PORT": {Address: "127.0.0.1:99999"},
	} {
		if options.Address == "" {
			options.Address = "127.0.0.1:0"
		}
		if _, err := api.Listen(options, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "secret") {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}
