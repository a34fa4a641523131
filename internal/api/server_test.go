package api_test

import (
	"crypto/tls"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"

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

// start serves flows on a loopback port until the test ends.
func start(t *testing.T, options api.Options, flows ...api.Flow) *api.Server {
	options.Address = "127.0.0.1:0"
	server, err := api.Listen(options, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() { server.Serve(t.Context(), fixed(flows...)) })
	t.Cleanup(serving.Wait)
	return server
}

func TestTLSAndLogins(t *testing.T) {
	authority := pki.NewAuthority("root")
	identity := authority.Issue("worker", "127.0.0.1")
	hash, _ := bcrypt.GenerateFromPassword([]byte("hashed"), bcrypt.MinCost)
	server := start(t, api.Options{
		CertFile: writeFile(t, string(identity.ChainPEM())), KeyFile: writeFile(t, string(identity.KeyPEM(""))),
		UsersFile: writeFile(t, "# who may look\r\nann:plain:text\r\n\r\nbob:"+string(hash)+"\r\n"),
	}, calm("A", "B", "orders"))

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

func TestUsersFilesAsPeopleSaveThem(t *testing.T) {
	hash, _ := bcrypt.GenerateFromPassword([]byte("hashed"), bcrypt.MinCost)
	text := "zoé:café\nbob:" + string(hash) + ":on call\n"
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, saved := range map[string]string{
		"a mark": "\ufeff" + text, "CR": strings.ReplaceAll(text, "\n", "\r"), "Latin-1": strings.ReplaceAll(text, "é", "\xe9"), "UTF-16": string(wide),
	} {
		server := start(t, api.Options{UsersFile: writeFile(t, saved)})
		for _, login := range []string{"zo%C3%A9:caf%C3%A9", "bob:hashed"} {
			if code, _ := send(t, http.DefaultClient, http.MethodGet, "http://"+login+"@"+server.Address(), nil); code != http.StatusOK {
				t.Errorf("with %s, %s gets %d", name, login, code)
			}
		}
	}
}

func TestOnLoopbackOnlyKnownHostsAreAnswered(t *testing.T) {
	authority := pki.NewAuthority("root")
	identity := authority.Issue("worker", "127.0.0.1", "certified.example")
	plain := start(t, api.Options{Hosts: []string{"Proxy.example:443"}}, calm("A", "B", "orders"))
	secured := start(t, api.Options{CertFile: writeFile(t, string(identity.ChainPEM())), KeyFile: writeFile(t, string(identity.KeyPEM("")))}, calm("A", "B", "orders"))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authority.Pool()}}}
	defer client.CloseIdleConnections()
	ask := func(server *api.Server, host, path string) int {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL()+path, nil)
		request.Host = host
		request.Header.Set("X-Forwarded-Host", "localhost")
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	for host, want := range map[string][2]int{
		"localhost:6670": {200, 200}, "LOCALHOST.": {200, 200}, "kferry.localhost": {200, 200}, "127.0.0.1:8080": {200, 200}, "[::1]:6670": {200, 200},
		"proxy.example": {200, 403}, "certified.example:6670": {403, 200},
		"other.example:6670": {403, 403}, "localhost.other.example": {403, 403}, "127.0.0.1.other.example": {403, 403},
		"notlocalhost": {403, 403}, "192.0.2.1": {403, 403},
	} {
		for i, server := range []*api.Server{plain, secured} {
			for path, code := range map[string]int{"": want[i], "metrics": want[i], "v2/status": want[i], "healthz": 200, "readyz": 200} {
				if got := ask(server, host, path); got != code {
					t.Errorf("%s%s as %s answers %d, want %d", server.URL(), path, host, got, code)
				}
			}
		}
	}
}

func TestBadOptionsAreRefusedWithoutASecret(t *testing.T) {
	for says, options := range map[string]api.Options{
		"--http-key":      {CertFile: "cert.pem"},
		"for HTTPS":       {CertFile: writeFile(t, "secret"), KeyFile: writeFile(t, "secret")},
		"no such file":    {UsersFile: filepath.Join(t.TempDir(), "absent")},
		"names no user":   {UsersFile: writeFile(t, "# nobody\n")},
		"line 2":          {UsersFile: writeFile(t, "ann:secret\nsecret\n")},
		"sound bcrypt":    {UsersFile: writeFile(t, "ann:$apr1$secret\n")},
		"is over":         {UsersFile: writeFile(t, strings.Repeat("ann:secret\n", 200_000))},
		"a hash that":     {UsersFile: writeFile(t, "ann:$argon2id$v=19$secret\n")},
		"has a hash":      {UsersFile: writeFile(t, "ann:{SSHA}secret\n")},
		"a second time":   {UsersFile: writeFile(t, "ann:secret\nann:secret2\n")},
		"around the name": {UsersFile: writeFile(t, "ann : secret\n")},
		"--http-host":     {Hosts: []string{"https://me:secret@proxy.example/"}},
		"free HOST:PORT":  {Address: "127.0.0.1:99999"},
	} {
		if options.Address == "" {
			options.Address = "127.0.0.1:0"
		}
		if _, err := api.Listen(options, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "secret") {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}
