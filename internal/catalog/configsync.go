package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kferry/kferry/internal/journal"
)

// syncConfigs carries over what changed on the source. While nothing does, it only asks the source.
func (k *keeper) syncConfigs(ctx context.Context, mirrors []Mirror, target listing) error {
	var names []string
	for _, m := range mirrors {
		if _, exists := target.topics[m.Target]; exists {
			names = append(names, m.Name)
		}
	}
	changed := map[string]journal.Copy{} // by target topic, with the source's present configs
	unread, err := describeConfigs(ctx, k.source, names, func(name string, source described) {
		known := k.copies[name]
		if now := k.rules.copied(source); !k.reviewed || !synced(known, now) {
			known.Configs = now
			changed[known.Target] = known
		}
	})
	if err != nil {
		return err
	}
	maps.DeleteFunc(unread, func(_ string, err error) bool { return isUnknownTopic(err) })
	refused, err := k.applyConfigs(ctx, changed)
	k.reviewed = k.reviewed || err == nil
	return cmp.Or(err, refused.summary(), unread.summary())
}

func synced(known journal.Copy, source map[string]string) bool {
	return known.Configs != nil && maps.Equal(known.Configs, source)
}

func (k *keeper) applyConfigs(ctx context.Context, changed map[string]journal.Copy) (failures, error) {
	planned, kept := map[string]edits{}, map[string][]string{}
	failed, err := describeConfigs(ctx, k.target, slices.Sorted(maps.Keys(changed)), func(name string, target described) {
		now := changed[name]
		if before := k.copies[now.Topic].Configs; before == nil {
			planned[name] = k.rules.adopt(now.Configs, settingsOf(target))
		} else {
			planned[name], kept[name] = k.rules.follow(before, now.Configs, settingsOf(target))
		}
	})
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(planned, func(_ string, e edits) bool { return len(e) == 0 })
	refused, err := alterConfigs(ctx, k.target, planned)
	if err != nil {
		return nil, err
	}
	maps.Copy(failed, refused)
	for name, now := range changed {
		if failed[name] != nil {
			failed[name] = withConfigRemedy(failed[name])
			continue
		}
		if !synced(k.copies[now.Topic], now.Configs) {
			k.note(now)
		}
		if len(planned[name]) > 0 {
			k.log.Info("changed a copy's configs", "target_topic", name, "configs", slices.Sorted(maps.Keys(planned[name])))
		}
		if len(kept[name]) > 0 {
			slices.Sort(kept[name])
			k.log.Warn("configs changed on the source, but the copy has overrides of its own, which stay", "target_topic", name, "configs", kept[name])
		}
	}
	return failed, nil
}
