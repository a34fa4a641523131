package schemas

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"

	"github.com/kferry/kferry/internal/kafka/registry"
	"github.com/kferry/kferry/internal/sync/subjects"
)

// mostNewIDs are asked for one by one. For more, the whole registry is listed again.
const mostNewIDs = 20

// listing follows what a registry holds.
type listing struct {
	*registry.Client
	catalog subjects.Catalog // nil until it has been read
	mark    registry.Mark
}

// refresh reports whether anything has changed.
func (l *listing) refresh(ctx context.Context) (changed bool, err error) {
	if l.catalog == nil {
		return true, l.readAll(ctx)
	}
	if changed, err = l.Differs(ctx, l.mark, true); !changed || err != nil {
		return false, err
	}
	if err := l.readNewIDs(ctx); err != nil {
		return true, err
	}
	if changed, err = l.Differs(ctx, l.mark, true); !changed || err != nil {
		return true, err
	}
	return true, l.readAll(ctx)
}

func (l *listing) readAll(ctx context.Context) (err error) {
	catalog, mark := subjects.Catalog{}, registry.Mark{}
	if mark.All, err = l.List(ctx, true, func(listed registry.Version) {
		v := summaryOf(listed)
		v.Deleted = true // unless the next listing has it
		catalog[v.Key] = v
	}); err != nil {
		return err
	}
	if mark.Live, err = l.List(ctx, false, func(listed registry.Version) {
		v := summaryOf(listed)
		catalog[v.Key] = v
		if !subjects.IsInOtherContext(v.Subject) {
			mark.KnownID = max(mark.KnownID, v.ID)
		}
	}); err != nil {
		return err
	}
	maps.DeleteFunc(catalog, func(key subjects.Key, _ subjects.Version) bool { return subjects.IsInOtherContext(key.Subject) })
	if mark.MaxID, _, err = l.MaxID(ctx, mark.KnownID); err == nil {
		l.catalog, l.mark = catalog, mark
	}
	return err
}

// readNewIDs finds the usual change, which is a new schema.
func (l *listing) readNewIDs(ctx context.Context) error {
	highest, _, err := l.MaxID(ctx, l.mark.KnownID)
	if err != nil || highest > l.mark.MaxID+mostNewIDs {
		return err
	}
	for id := l.mark.MaxID + 1; id <= highest; id++ {
		versions, err := l.VersionsOf(ctx, id)
		if err != nil {
			return err
		}
		for _, v := range versions {
			l.put(summaryOf(v))
		}
	}
	l.mark.MaxID = max(l.mark.MaxID, highest)
	return nil
}

// put notes a version that is new, or newly deleted.
func (l *listing) put(v subjects.Version) {
	before, known := l.catalog[v.Key]
	if !known {
		l.mark.All.N++
	} else if !before.Deleted {
		l.mark.Live.N--
	}
	if !v.Deleted {
		l.mark.Live.N++
		l.mark.KnownID = v.ID
	}
	l.catalog[v.Key], l.mark.MaxID = v, max(l.mark.MaxID, v.ID)
}

func summaryOf(v registry.Version) subjects.Version {
	summary := subjects.Version{Key: subjects.Key{Subject: v.Subject, Number: v.Number}, ID: v.ID}
	digest := sha256.New()
	fmt.Fprintf(digest, "%s %q", v.Type, v.Schema)
	for _, reference := range v.References {
		fmt.Fprintf(digest, " %q", reference.Name)
		summary.References = append(summary.References, subjects.Key{Subject: reference.Subject, Number: reference.Version})
	}
	copy(summary.Digest[:], digest.Sum(nil))
	return summary
}
