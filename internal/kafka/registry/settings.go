package registry

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"reflect"

	"github.com/twmb/franz-go/pkg/sr"
)

const (
	importMode    = "IMPORT"
	readWriteMode = "READWRITE"
)

type mode struct {
	Mode string `json:"mode"`
}

func modePath(subject string) string { return "/mode/" + url.PathEscape(subject) }

// HasModes reports whether subjects have modes that can be set. It changes nothing, since it asks for one that does not exist.
func (c *Client) HasModes(ctx context.Context) (bool, error) {
	err := c.do(ctx, http.MethodPut, modePath("kferry-check"), mode{"NONE"}, nil)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Status != http.StatusNotFound && refusal.Status != http.StatusMethodNotAllowed, nil
	}
	return true, err
}

// Lock has a subject take imports and nothing else. Without force, a registry would hard-delete its soft-deleted versions.
func (c *Client) Lock(ctx context.Context, subject string) error {
	return c.do(ctx, http.MethodPut, modePath(subject), mode{importMode}, nil, sr.Force)
}

// Unlock has a subject take registrations. Where it can, it leaves that to the registry's own mode.
func (c *Client) Unlock(ctx context.Context, subject string) error {
	if err := ignoreRefusal(c.do(ctx, http.MethodDelete, modePath(subject), nil, nil)); err != nil {
		return err
	}
	if present, err := c.mode(ctx, subject); err != nil || present == readWriteMode {
		return err
	}
	return c.do(ctx, http.MethodPut, modePath(subject), mode{readWriteMode}, nil)
}

// IsLocked reports whether a subject takes imports.
func (c *Client) IsLocked(ctx context.Context, subject string) (bool, error) {
	present, err := c.mode(ctx, subject)
	return present == importMode, err
}

func (c *Client) mode(ctx context.Context, subject string) (string, error) {
	var answer mode
	err := c.do(ctx, http.MethodGet, modePath(subject), nil, &answer, sr.DefaultToGlobal)
	return answer.Mode, err
}

// Config is a subject's compatibility level, and its default metadata and rules.
type Config map[string]any

// Covers reports whether a config has all the values of another.
func (c Config) Covers(other Config) bool {
	for name, value := range other {
		if !reflect.DeepEqual(c[name], value) && (value != false || c[name] != nil) {
			return false
		}
	}
	return true
}

// Config returns the one that applies to a subject, whether it is its own or the registry's.
func (c *Client) Config(ctx context.Context, subject string) (config Config, err error) {
	err = c.do(ctx, http.MethodGet, "/config/"+url.PathEscape(subject), nil, &config, sr.DefaultToGlobal)
	maps.DeleteFunc(config, func(name string, value any) bool { return value == nil || name == "alias" })
	return config, err
}

// SetConfig gives a subject a config of its own.
func (c *Client) SetConfig(ctx context.Context, subject string, config Config) error {
	config = maps.Clone(config)
	config["compatibility"] = config["compatibilityLevel"] // it is read under one name, and written under another
	delete(config, "compatibilityLevel")
	return c.do(ctx, http.MethodPut, "/config/"+url.PathEscape(subject), config, nil)
}
