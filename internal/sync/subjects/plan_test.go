package subjects_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kferry/kferry/internal/sync/subjects"
)

func version(subject string, number, id int, references ...subjects.Key) subjects.Version {
	return subjects.Version{Key: subjects.Key{Subject: subject, Number: number}, ID: id, Digest: [16]byte{byte(id)}, References: references}
}

func catalog(versions ...subjects.Version) subjects.Catalog {
	c := subjects.Catalog{}
	for _, v := range versions {
		c[v.Key] = v
	}
	return c
}

// facts are those of a flow that prefixes orders, refunds and plain, and leaves secret behind.
func facts(source, target subjects.Catalog) subjects.Facts {
	return subjects.Facts{
		Source: source, Target: target, Topics: map[string]bool{"orders": true, "refunds": true, "plain": true, "secret": true},
		CopyOf: func(topic string) string {
			if topic == "secret" {
				return ""
			}
			return "A." + topic
		},
		Forced: func(subject string) bool { return subject == "secret-shared" }, Echoes: map[string]bool{"echo": true},
		Alike: func(_, _ subjects.Version) bool { return false },
	}
}

func TestWhereASubjectGoes(t *testing.T) {
	for subject, want := range map[string]string{
		"orders-value": "A.orders-value", "orders-key": "A.orders-key", "orders-shop.Order": "A.orders-shop.Order",
		"shop.Order": "shop.Order", "common-types.proto": "common-types.proto", "-value": "-value", "secret-shared": "secret-shared",
		"secret-value": "", "secret-shop.Order": "", "future-value": "", "echo": "",
	} {
		var got string
		for _, s := range subjects.Make(facts(catalog(version(subject, 1, 1)), nil)).Subjects {
			got += s.Target
		}
		if got != want {
			t.Errorf("%s goes to %q, want %q", subject, got, want)
		}
	}
}

func TestAConflictBlocksTheTopicsThatMayNeedIt(t *testing.T) {
	source := catalog(version("shop.Money", 1, 1), version("orders-value", 1, 2, subjects.Key{Subject: "shop.Money", Number: 1}), version("refunds-value", 1, 3))
	other := func(subject string, id int) subjects.Version {
		v := version(subject, 1, id)
		v.Digest[1] = 1
		return v
	}
	for name, test := range map[string]struct {
		present       subjects.Version
		blocked, held []string
	}{
		"the id of a topic's subject": {other("local", 3), []string{"refunds"}, []string{"A.refunds-value"}},
		"the id of a shared subject":  {other("local", 1), []string{"orders", "plain"}, []string{"A.orders-value", "shop.Money"}},
		"a version's number":          {other("A.orders-value", 9), []string{"orders"}, []string{"A.orders-value"}},
		"the same schema":             {present: version("local", 1, 3)},
	} {
		plan := subjects.Make(facts(source, catalog(test.present)))
		var faulty []*subjects.Subject
		var held []string
		for _, s := range plan.Subjects {
			if s.Conflict != nil {
				faulty = append(faulty, s)
			}
			if s.Held {
				held = append(held, s.Target)
			}
		}
		if blocked := slices.Sorted(maps.Keys(plan.Blocked(faulty))); !slices.Equal(blocked, test.blocked) || !slices.Equal(held, test.held) {
			t.Errorf("%s blocks %v and holds %v, want %v and %v", name, blocked, held, test.blocked, test.held)
		}
	}
}

// randomSource registers and deletes as a registry allows: no live version refers to a deleted one.
func randomSource(random *rand.Rand) subjects.Catalog {
	source, numbers, keys := subjects.Catalog{}, map[string]int{}, []subjects.Key{}
	for id := range 30 {
		subject := []string{"orders-value", "refunds-key", "secret-value", "shop.Money", "shop.Address"}[random.IntN(5)]
		numbers[subject]++
		v := version(subject, numbers[subject], id+1)
		v.Deleted = random.IntN(3) == 0
		for range min(random.IntN(3), len(keys)) {
			if key := keys[random.IntN(len(keys))]; v.Deleted || !source[key].Deleted {
				v.References = append(v.References, key)
			}
		}
		source[v.Key], keys = v, append(keys, v.Key)
	}
	return source
}

func TestStepsAreInAnOrderThatARegistryTakesAndCanBeCutShort(t *testing.T) {
	all := func(*subjects.Subject) bool { return true }
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 16))
		source, target := randomSource(random), subjects.Catalog{}
		for _, most := range []int{random.IntN(6), 1000} {
			rounds := subjects.Make(facts(source, target)).Steps(all)
			for _, round := range rounds[:min(most, len(rounds))] {
				before := maps.Clone(target)
				for _, step := range round {
					if err := take(step, before, target); err != nil {
						t.Fatalf("seed %d: %v", seed, err)
					}
				}
			}
		}
		if left := subjects.Make(facts(source, target)).Steps(all); len(left) > 0 {
			t.Fatalf("seed %d: %v is left", seed, left)
		}
		for key, v := range source {
			if copied := target[subjects.Key{Subject: "A." + key.Subject, Number: key.Number}]; key.Subject == "orders-value" && (copied.ID != v.ID || copied.Deleted != v.Deleted) {
				t.Fatalf("seed %d: %+v has the copy %+v", seed, v, copied)
			}
		}
	}
}

// take carries out a step, beside others that have begun at the same catalog.
func take(step subjects.Step, before, target subjects.Catalog) error {
	v := step.Version
	v.Subject, v.Deleted = step.Subject.Target, step.Deletes
	for _, key := range v.References {
		if referred, ok := before[key]; step.Imports && (!ok || referred.Deleted) {
			return fmt.Errorf("%v is imported without %v", v.Key, key)
		}
	}
	for _, other := range before {
		if step.Deletes && !other.Deleted && slices.Contains(other.References, v.Key) {
			return fmt.Errorf("%v is deleted before %v", v.Key, other.Key)
		}
	}
	target[v.Key] = v
	return nil
}
