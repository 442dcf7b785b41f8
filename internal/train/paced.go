// Training that starts from published weights, which must move more slowly than the new layers on top of them.

package train

import (
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/model"
)

// Paced makes the encoder of a task learn at the share of the run's rate that model.PaceOf gives, if it gives any.
// Its batch norm then keeps the publisher's statistics: those of a few videos would change what every layer sees.
func Paced(build TaskBuilder) TaskBuilder {
	return func(s config.Settings, p *augment.Pipeline, classes int) (Task, error) {
		t, err := build(s, p, classes)
		pace, usual := model.PaceOf(s), t.optimiser
		if err != nil || pace == 0 {
			return t, err
		}
		t.keepsStatistics = true
		t.optimiser = func(weight string) Optimiser {
			if partOf(weight) == "encoder" {
				return usual(weight).slowed(pace)
			}
			return usual(weight)
		}
		return t, nil
	}
}

func (o Optimiser) slowed(share float64) Optimiser {
	return Optimiser{Slots: o.Slots, Update: func(u Update) (*graph.Node, engine.Nodes) {
		u.Rate = graph.MulScalar(u.Rate, share)
		return o.Update(u)
	}}
}
