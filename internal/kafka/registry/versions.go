package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/sync/errgroup"
)

// Version is one version of a subject. Metadata and rules pass through unread, so that none of their fields is lost.
type Version struct {
	Subject    string               `json:"subject,omitempty"`
	Number     int                  `json:"version,omitempty"`
	ID         int                  `json:"id,omitempty"`
	Type       string               `json:"schemaType,omitempty"`
	Schema     string               `json:"schema"`
	References []sr.SchemaReference `json:"references,omitempty"`
	Metadata   json.RawMessage      `json:"metadata,omitempty"`
	RuleSet    json.RawMessage      `json:"ruleSet,omitempty"`
}

func (c *Client) tidy(v *Version) {
	v.Subject, v.Type = c.local(v.Subject), cmp.Or(v.Type, "AVRO")
	for i := range v.References {
		v.References[i].Subject = c.local(v.References[i].Subject)
	}
}

// pageSize is asked for, and a registry gives as much of it as it allows.
const pageSize = 1_000_000

// List calls visit for each version, with or without those that are soft-deleted.
func (c *Client) List(ctx context.Context, deleted bool, visit func(Version)) (Count, error) {
	type name struct {
		subject string
		number  int
	}
	seen := map[name]bool{}
	for {
		var page []Version
		if err := c.read(ctx, "/schemas", &page, listing(deleted, len(seen), pageSize)...); err != nil {
			return Count{}, err
		}
		before := len(seen)
		for _, v := range page {
			if !seen[name{v.Subject, v.Number}] {
				seen[name{v.Subject, v.Number}] = true
				c.tidy(&v)
				visit(v)
			}
		}
		if len(seen) == before {
			return Count{N: before, unpaged: len(page) == before && before > 1}, nil
		}
	}
}

func listing(deleted bool, offset, limit int) []sr.Param {
	params := []sr.Param{sr.Offset(offset), sr.Limit(limit)}
	if deleted {
		params = append(params, sr.ShowDeleted)
	}
	return params
}

// Count is how many versions a listing had.
type Count struct {
	N       int
	unpaged bool // the registry ignores offsets and limits
}

// Mark is what a registry held at some time, in so few numbers that comparing it costs little.
type Mark struct {
	All, Live Count
	MaxID     int
	KnownID   int // of any version; 0 if there is none
}

// Differs reports whether a registry has gained or lost a version since a mark. A soft delete counts only with deletes.
// The count shows a known schema under a new subject, and the highest id a new one in the place of one that is gone.
func (c *Client) Differs(ctx context.Context, since Mark, deletes bool) (bool, error) {
	var all, live, ids bool
	asks, ctx := errgroup.WithContext(ctx)
	asks.Go(func() (err error) {
		all, err = c.countDiffers(ctx, true, since.All)
		return err
	})
	if deletes {
		asks.Go(func() (err error) {
			live, err = c.countDiffers(ctx, false, since.Live)
			return err
		})
	}
	asks.Go(func() error {
		highest, known, err := c.MaxID(ctx, since.KnownID)
		ids = !known || highest > since.MaxID
		return err
	})
	err := asks.Wait()
	return all || live || ids, err
}

// countDiffers asks only for the last entry and the one after it.
func (c *Client) countDiffers(ctx context.Context, deleted bool, count Count) (bool, error) {
	var page []struct{}
	err := c.read(ctx, "/schemas", &page, listing(deleted, count.N-1, 2)...)
	if count.unpaged {
		return len(page) != count.N, err
	}
	return len(page) != min(count.N, 1), err
}

// MaxID returns the highest id that has been given out, or 0 if the registry does not say. It takes an id to ask for
// that, and reports whether that one is still known.
func (c *Client) MaxID(ctx context.Context, id int) (highest int, known bool, err error) {
	if id == 0 {
		return 0, true, nil
	}
	var answer struct {
		MaxID int `json:"maxId"`
	}
	err = c.do(ctx, http.MethodGet, fmt.Sprintf("/schemas/ids/%d", id), nil, &answer, sr.FetchMaxID)
	return answer.MaxID, err == nil, ignoreRefusal(err)
}

// VersionsOf returns those that have an id.
func (c *Client) VersionsOf(ctx context.Context, id int) ([]Version, error) {
	var versions []Version
	err := c.do(ctx, http.MethodGet, fmt.Sprintf("/schemas/ids/%d/versions", id), nil, &versions, sr.ShowDeleted)
	for i := 0; i < len(versions) && err == nil; i++ {
		versions[i], err = c.Get(ctx, c.local(versions[i].Subject), versions[i].Number)
	}
	if err != nil {
		return nil, ignoreRefusal(err)
	}
	return versions, nil
}

func subjectPath(subject string) string { return "/subjects/" + url.PathEscape(subject) }

func versionPath(subject string, number int) string {
	return fmt.Sprintf("%s/versions/%d", subjectPath(subject), number)
}

// Get returns all of a version, which may be soft-deleted. A listing may leave out its metadata and rules.
func (c *Client) Get(ctx context.Context, subject string, number int) (v Version, err error) {
	err = c.do(ctx, http.MethodGet, versionPath(subject, number), nil, &v, sr.ShowDeleted)
	c.tidy(&v)
	return v, err
}

// IsLive reports whether a version exists and is not soft-deleted.
func (c *Client) IsLive(ctx context.Context, subject string, number int) (bool, error) {
	err := c.do(ctx, http.MethodGet, versionPath(subject, number), nil, nil)
	if isNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// IDOf returns the id that a schema has under a subject, or 0. The registry knows which texts mean the same.
func (c *Client) IDOf(ctx context.Context, subject string, v Version) (int, error) {
	var found Version
	v.Subject, v.Number, v.ID = "", 0, 0
	err := c.do(ctx, http.MethodPost, subjectPath(subject), v, &found, sr.ShowDeleted)
	return found.ID, ignoreRefusal(err)
}

// Import registers a version with its own id and number, under a subject that is locked. It returns the id that it has got.
func (c *Client) Import(ctx context.Context, subject string, v Version) (int, error) {
	var registered Version
	v.Subject = ""
	err := c.do(ctx, http.MethodPost, subjectPath(subject)+"/versions", v, &registered)
	return registered.ID, err
}

// SoftDelete deletes a version, whose id can still be read.
func (c *Client) SoftDelete(ctx context.Context, subject string, number int) error {
	if err := c.do(ctx, http.MethodDelete, versionPath(subject, number), nil, nil); !isNotFound(err) {
		return err
	}
	return nil
}

func ignoreRefusal(err error) error {
	if _, refused := errors.AsType[*Refusal](err); refused {
		return nil
	}
	return err
}
