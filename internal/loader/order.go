// Which instance takes which slot of the global batch, and where its clips lie in a rank's micro-batches.

package loader

import (
	"iter"

	"cate/internal/augment"
)

// stepsPerEpoch leaves out the last, partial batch. Its instances differ from epoch to epoch.
func (l *Loader) stepsPerEpoch() int { return len(l.instances) / l.o.Settings.Batch }

// epochOrder is the permutation of the instances in the epoch that holds a step.
func (l *Loader) epochOrder(step int) []int {
	return augment.Rand(l.o.Settings.Seed, "epoch", step/l.stepsPerEpoch()).Perm(len(l.instances))
}

// candidates yields a slot's instance, then every instance outside the batch, as stand-ins. The stand-ins are dealt
// round the slots, and a slot tries its own before others', so that ranks pick different ones without conferring.
func (l *Loader) candidates(s *sample) iter.Seq[Instance] {
	return func(yield func(Instance) bool) {
		n, batch := len(s.order), l.o.Settings.Batch
		first := s.step % l.stepsPerEpoch() * batch
		if !yield(l.instances[s.order[first+s.slot]]) {
			return
		}
		for k := range batch {
			for spare := (s.slot + k) % batch; spare < n-batch; spare += batch {
				if !yield(l.instances[s.order[(first+batch+spare)%n]]) {
					return
				}
			}
		}
	}
}

// position is the index of a slot's view among this rank's clips.
//
// The global batch is cut into blocks of as many videos as there are micro-batches, and each view's clips of a block
// are dealt at random, one to a micro-batch. So two clips that share batch statistics are no likelier to be a pair.
// Ranks own whole blocks, so which clips share statistics does not depend on the number of ranks.
func (l *Loader) position(step, slot, view int) int {
	groups := l.o.MicroBatches
	block, blocks := slot/groups, l.videos/groups
	micro := augment.Rand(l.o.Settings.Seed, "micro-batch", step, block, view).Perm(groups)[slot%groups]
	return (micro*l.o.Views+view)*blocks + block%blocks
}
