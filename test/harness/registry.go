package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// Registry is a Schema Registry. Workers reach it at URL, where a test can step in; the harness goes round that.
type Registry struct {
	URL     string
	Direct  string
	Process *Process // nil for a fake

	behind http.Handler
	before atomic.Pointer[Interceptor]
}

// Interceptor sees a request first, and reports whether it has answered it.
type Interceptor func(http.ResponseWriter, *http.Request) bool

// SchemaTool returns the path of "registry" or "python", which it may first have to build.
func SchemaTool(t T, name string) string {
	t.Helper()
	var log bytes.Buffer
	cmd := exec.Command(filepath.Join(Root(t), "test/schemas/tools"), name)
	cmd.Stderr = &log
	path, err := cmd.Output()
	if err != nil {
		t.Fatalf("getting the %s: %v\n%s", name, err, &log)
	}
	return strings.TrimSpace(string(path))
}

// StartRegistry starts a real one, which keeps its schemas in memory.
func StartRegistry(t T) *Registry {
	t.Helper()
	port := FreePort(t)
	cmd := exec.Command(SchemaTool(t, "registry"))
	cmd.Env = append(os.Environ(), "SCHEMA_REGISTRY_HOST=127.0.0.1", fmt.Sprint("SCHEMA_REGISTRY_PORT=", port), "SCHEMA_REGISTRY_LOG_LEVEL=error")
	process := Spawn(t, "registry", cmd)
	r := inFront(t, "http://"+Addr(port))
	r.Process = process
	Eventually(t, "the registry to answer", func() error {
		_, err := r.Try(http.MethodGet, "/subjects", nil, nil)
		return err
	})
	return r
}

// StartFakeRegistry starts one that follows Confluent's server where the real one differs from that.
func StartFakeRegistry(t T) *Registry {
	server := httptest.NewServer(newFakeRegistry())
	t.Cleanup(server.Close)
	return inFront(t, server.URL)
}

func inFront(t T, direct string) *Registry {
	address, err := url.Parse(direct)
	Check(t, err)
	r := &Registry{Direct: direct, behind: httputil.NewSingleHostReverseProxy(address)}
	front := httptest.NewServer(r)
	t.Cleanup(front.Close)
	r.URL = front.URL
	return r
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if before := r.before.Load(); before == nil || *before == nil || !(*before)(w, req) {
		r.behind.ServeHTTP(w, req)
	}
}

// Intercept replaces the interceptor, which may be nil.
func (r *Registry) Intercept(before Interceptor) { r.before.Store(&before) }

// Schema is a version as the API has it.
type Schema struct {
	Subject    string            `json:"subject,omitempty"`
	Version    int               `json:"version,omitempty"`
	ID         int               `json:"id,omitempty"`
	GUID       string            `json:"guid,omitempty"`
	Type       string            `json:"schemaType,omitempty"`
	Schema     string            `json:"schema"`
	References []SchemaReference `json:"references,omitempty"`
	Metadata   map[string]any    `json:"metadata,omitempty"`
	RuleSet    map[string]any    `json:"ruleSet,omitempty"`
}

// SchemaReference names a version that a schema uses.
type SchemaReference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// Avro returns a record's schema with so many optional fields, so that each follows those with fewer.
func Avro(name string, fields int) Schema {
	list := make([]string, fields)
	for i := range list {
		list[i] = fmt.Sprintf(`{"name":"f%d","type":"long","default":0}`, i)
	}
	return Schema{Schema: fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(list, ","))}
}

// Try sends a request, and returns its status. It decodes the answer only of one that succeeds.
func (r *Registry) Try(method, path string, body, answer any) (int, error) {
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body)
	}
	req, err := http.NewRequestWithContext(context.Background(), method, r.Direct+path, bytes.NewReader(encoded))
	if err != nil {
		return 0, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err
	}
	defer func() { _ = resp.Body.Close() }()
	text, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return resp.StatusCode, fmt.Errorf("%s %s: %s", method, path, text)
	} else if err == nil && answer != nil {
		err = json.Unmarshal(text, answer)
	}
	return resp.StatusCode, err
}

// Do is Try for a request that has to succeed.
func (r *Registry) Do(t T, method, path string, body, answer any) {
	t.Helper()
	_, err := r.Try(method, path, body, answer)
	Check(t, err)
}

// TryToRegister registers a schema as a producer does, and returns its id.
func (r *Registry) TryToRegister(subject string, schema Schema) (int, error) {
	var registered Schema
	_, err := r.Try(http.MethodPost, "/subjects/"+url.PathEscape(subject)+"/versions", schema, &registered)
	return registered.ID, err
}

// Register is TryToRegister for a schema that has to be taken.
func (r *Registry) Register(t T, subject string, schema Schema) int {
	t.Helper()
	id, err := r.TryToRegister(subject, schema)
	Check(t, err)
	return id
}
