// Grouping operations into loops. An operation is put off until a sum or a stored value needs it, so that a wide
// intermediate lives only in the cache.

package fuse

import (
	"slices"

	"cate/internal/engine/trace"
)

// Next returns a loop that can run once the done nodes are, or nil if there is none. users lists the nodes that
// read each node, with nil standing for the caller.
func (g *Graph) Next(nodes []*trace.Node, users map[*trace.Node][]*trace.Node, done map[*trace.Node]bool) *Loop {
	ready := map[*trace.Node]bool{}
	isMissing := func(in *trace.Node) bool { return !done[in] }
	lacksTiles := func(in *trace.Node) bool {
		sameLoopGivesThem := ready[in] && g.ops[in].kind == byRow
		return !done[in] && !sameLoopGivesThem
	}
	var goals []*trace.Node
	for _, n := range nodes {
		o := g.ops[n]
		if o == nil || done[n] || slices.ContainsFunc(o.whole, isMissing) || slices.ContainsFunc(o.tiles, lacksTiles) {
			continue
		}
		ready[n] = true
		if g.isNeededWhole(n, users[n]) && (goals == nil || o.rows == g.ops[goals[0]].rows) {
			goals = append(goals, n)
		}
	}
	if goals == nil {
		return nil
	}
	pending := func(n *trace.Node) []*trace.Node {
		return slices.DeleteFunc(slices.Clone(g.ops[n].tiles), func(in *trace.Node) bool { return done[in] })
	}
	members := trace.Reachable(goals, pending)
	for _, n := range members { // a product that narrows its input is cheaper to store than the input
		for _, user := range users[n] {
			if ready[user] && g.ops[user].narrows(n) {
				goals = append(goals, user)
			}
		}
	}
	return g.newLoop(trace.Reachable(goals, pending), users)
}

func (g *Graph) isNeededWhole(n *trace.Node, users []*trace.Node) bool {
	return g.ops[n].kind != byRow || slices.ContainsFunc(users, func(user *trace.Node) bool {
		return g.ops[user] == nil || slices.Contains(g.ops[user].whole, n)
	})
}

func (o *op) narrows(in *trace.Node) bool {
	p := o.product
	return p != nil && p.patches == nil && o.tiles[0] == in && p.cols < p.depth
}
