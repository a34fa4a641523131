package subjects

import "slices"

// Step is the import of a version, its soft delete, or the one and then the other.
type Step struct {
	Subject *Subject
	Version
	Imports, Deletes bool
}

// Steps returns what to do for some of the subjects, in rounds whose steps do not depend on each other. A version
// comes after those that it refers to, and after its subject's earlier ones. It is deleted at once, since a later
// one may be the same schema, unless it is referred to: then that comes last.
func (p Plan) Steps(chosen func(*Subject) bool) (rounds [][]Step) {
	type node struct {
		subject *Subject
		number  int
	}
	pending, previous, isReferred := map[node]Step{}, map[node]node{}, map[node]bool{}
	var order []node
	for _, s := range p.Subjects {
		var last node
		takes := !s.Held && chosen(s)
		for _, c := range s.Copies {
			for _, key := range c.References {
				isReferred[node{p.referred(key), key.Number}] = true
			}
			if n := (node{s, c.Number}); takes && (c.Lacking || c.Undeleted) {
				pending[n], previous[n] = Step{Subject: s, Version: c.Version, Imports: c.Lacking, Deletes: c.Deleted}, last
				order, last = append(order, n), n
			}
		}
	}

	after := map[node]int{} // how many rounds it takes until a step is done
	var lastDeletes [][]Step
	var schedule func(n node) int
	schedule = func(n node) int {
		step, ok := pending[n]
		if !ok {
			return after[n]
		}
		delete(pending, n)
		round := schedule(previous[n])
		for _, key := range step.References {
			round = max(round, schedule(node{p.referred(key), key.Number}))
		}
		if step.Deletes && isReferred[n] {
			step.Deletes, lastDeletes = false, append(lastDeletes, []Step{{Subject: step.Subject, Version: step.Version, Deletes: true}})
		}
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round], after[n] = append(rounds[round], step), round+1
		return after[n]
	}
	for _, n := range order {
		schedule(n)
	}
	slices.Reverse(lastDeletes)
	return append(rounds, lastDeletes...)
}
