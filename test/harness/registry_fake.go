package harness

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// fakePage is the most entries of a listing. Confluent's server gives 1,000.
const fakePage = 3

// fakeRegistry has what only Confluent's server has: short pages, GUIDs, imports with metadata and rules, names that
// carry their context, and soft-deleted versions that are lost when IMPORT is not forced. It parses no schema.
type fakeRegistry struct {
	mu       sync.Mutex
	contexts map[string]*fakeContext
}

type fakeContext struct {
	qualifier string
	versions  []*fakeVersion
	maxID     int
	modes     map[string]string
	configs   map[string]map[string]any
}

type fakeVersion struct {
	Schema
	deleted bool
}

// fakeError is an error code, whose first three digits are the status.
type fakeError int

func newFakeRegistry() http.Handler {
	registry, mux := &fakeRegistry{contexts: map[string]*fakeContext{}}, http.NewServeMux()
	for route, serve := range map[string]func(*fakeContext, *http.Request) any{
		"GET /schemas": (*fakeContext).list, "GET /schemas/ids/{id}": (*fakeContext).byID, "GET /schemas/ids/{id}/versions": (*fakeContext).usesOf,
		"POST /subjects/{subject}": (*fakeContext).lookUp, "POST /subjects/{subject}/versions": (*fakeContext).register,
		"GET /subjects/{subject}/versions/{version}": (*fakeContext).version, "DELETE /subjects/{subject}/versions/{version}": (*fakeContext).version,
		"GET /mode/{subject}": (*fakeContext).mode, "PUT /mode/{subject}": (*fakeContext).mode, "DELETE /mode/{subject}": (*fakeContext).mode,
		"GET /config/{subject}": (*fakeContext).config, "PUT /config/{subject}": (*fakeContext).config,
	} {
		handle := func(w http.ResponseWriter, req *http.Request) {
			registry.mu.Lock()
			defer registry.mu.Unlock()
			answer := serve(registry.context(req.PathValue("context")), req)
			if code, failed := answer.(fakeError); failed {
				w.WriteHeader(int(code) / 100)
				answer = map[string]any{"error_code": code, "message": "refused"}
			}
			_ = json.NewEncoder(w).Encode(answer)
		}
		mux.HandleFunc(route, handle)
		mux.HandleFunc(strings.Replace(route, " ", " /contexts/{context}", 1), handle)
	}
	return mux
}

func (r *fakeRegistry) context(name string) *fakeContext {
	if r.contexts[name] == nil {
		r.contexts[name] = &fakeContext{modes: map[string]string{}, configs: map[string]map[string]any{}}
		if name != "" {
			r.contexts[name].qualifier = ":" + name + ":"
		}
	}
	return r.contexts[name]
}

func flagOf(req *http.Request, name string) bool { return req.FormValue(name) == "true" }

func numberOf(text string) int {
	number, _ := strconv.Atoi(text)
	return number
}

// find returns the versions that match, by subject and number.
func (c *fakeContext) find(deleted bool, matches func(Schema) bool) []Schema {
	found := []Schema{}
	for _, v := range c.versions {
		if (deleted || !v.deleted) && matches(v.Schema) {
			found = append(found, v.Schema)
			found[len(found)-1].Subject = c.qualifier + v.Subject
		}
	}
	slices.SortFunc(found, func(a, b Schema) int { return cmp.Or(strings.Compare(a.Subject, b.Subject), a.Version-b.Version) })
	return found
}

func (c *fakeContext) list(req *http.Request) any {
	found := c.find(flagOf(req, "deleted"), func(Schema) bool { return true })
	found = found[min(numberOf(req.FormValue("offset")), len(found)):]
	return found[:min(len(found), cmp.Or(numberOf(req.FormValue("limit")), fakePage), fakePage)]
}

func (c *fakeContext) usesOf(req *http.Request) any {
	return c.find(flagOf(req, "deleted"), func(s Schema) bool { return s.ID == numberOf(req.PathValue("id")) })
}

func (c *fakeContext) byID(req *http.Request) any {
	found := c.find(true, func(s Schema) bool {
		return s.ID == numberOf(req.PathValue("id")) && s.Subject == cmp.Or(req.FormValue("subject"), s.Subject)
	})
	if len(found) == 0 {
		return fakeError(40403)
	}
	return map[string]any{"schema": found[0].Schema, "maxId": c.maxID}
}

func decodeSchema(req *http.Request) (s Schema) {
	_ = json.NewDecoder(req.Body).Decode(&s)
	s.Subject = req.PathValue("subject")
	s.GUID = fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, strings.Fields(s.Schema), s.References, s.Metadata, s.RuleSet)))
	return s
}

func (c *fakeContext) lookUp(req *http.Request) any {
	s := decodeSchema(req)
	if found := c.find(flagOf(req, "deleted"), func(other Schema) bool { return other.Subject == s.Subject && other.GUID == s.GUID }); len(found) > 0 {
		return found[0]
	}
	return fakeError(40403)
}

func (c *fakeContext) register(req *http.Request) any {
	s := decodeSchema(req)
	if wanted := map[bool]string{true: "IMPORT", false: "READWRITE"}[s.ID > 0]; cmp.Or(c.modes[s.Subject], "READWRITE") != wanted {
		return fakeError(42205)
	}
	for _, reference := range s.References {
		if len(c.find(false, func(other Schema) bool {
			return other.Subject == reference.Subject && other.Version == reference.Version
		})) == 0 {
			return fakeError(42201)
		}
	}
	id, number := c.maxID+1, 1
	for _, v := range c.versions {
		switch {
		case v.ID == s.ID && v.GUID != s.GUID:
			return fakeError(42205)
		case v.GUID == s.GUID && v.Subject == s.Subject && (!v.deleted || v.Version == s.Version):
			return v.Schema
		case v.GUID == s.GUID:
			id = v.ID
		}
		if v.Subject == s.Subject {
			number = max(number, v.Version+1)
		}
	}
	s.ID, s.Version = cmp.Or(s.ID, id), cmp.Or(s.Version, number)
	c.versions, c.maxID = append(c.versions, &fakeVersion{Schema: s}), max(c.maxID, s.ID)
	return s
}

func (c *fakeContext) version(req *http.Request) any {
	at := slices.IndexFunc(c.versions, func(v *fakeVersion) bool {
		return v.Subject == req.PathValue("subject") && v.Version == numberOf(req.PathValue("version")) && (!v.deleted || flagOf(req, "deleted") || flagOf(req, "permanent"))
	})
	if at < 0 {
		return fakeError(40402)
	}
	v := c.versions[at]
	if req.Method == http.MethodGet {
		return c.find(true, func(s Schema) bool { return s.Subject == v.Subject && s.Version == v.Version })[0]
	}
	if len(c.find(false, func(s Schema) bool {
		return slices.ContainsFunc(s.References, func(r SchemaReference) bool { return r.Subject == v.Subject && r.Version == v.Version })
	})) > 0 {
		return fakeError(42206)
	}
	if v.deleted = true; flagOf(req, "permanent") {
		c.versions = slices.Delete(c.versions, at, at+1)
	}
	return v.Version
}

func (c *fakeContext) mode(req *http.Request) any {
	subject, body := req.PathValue("subject"), map[string]string{}
	_ = json.NewDecoder(req.Body).Decode(&body)
	switch {
	case req.Method == http.MethodDelete:
		delete(c.modes, subject)
	case req.Method != http.MethodPut:
	case !slices.Contains([]string{"IMPORT", "READWRITE", "READONLY"}, body["mode"]):
		return fakeError(42204)
	case body["mode"] == "IMPORT" && !flagOf(req, "force"):
		c.versions = slices.DeleteFunc(c.versions, func(v *fakeVersion) bool { return v.Subject == subject && v.deleted })
		fallthrough
	default:
		c.modes[subject] = body["mode"]
	}
	return map[string]string{"mode": cmp.Or(c.modes[subject], "READWRITE")}
}

func (c *fakeContext) config(req *http.Request) any {
	subject, config := req.PathValue("subject"), map[string]any{"compatibilityLevel": "BACKWARD"}
	maps.Copy(config, c.configs[subject])
	if req.Method == http.MethodPut {
		_ = json.NewDecoder(req.Body).Decode(&config)
		config["compatibilityLevel"] = config["compatibility"]
		delete(config, "compatibility")
		c.configs[subject] = config
	}
	return config
}
