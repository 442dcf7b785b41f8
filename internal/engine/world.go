// The processes of a job.

package engine

// World is the group of processes that train together. All of them must make the same calls in the same order.
type World interface {
	Rank() int      // from 0
	Size() int      // the number of processes
	LocalRank() int // among the processes on this host

	// Sum replaces values with their sum over all processes, which is the same to the bit on each.
	Sum(values []float32) error
}

// Alone is the World of a single process.
type Alone struct{}

// Rank is 0.
func (Alone) Rank() int { return 0 }

// Size is 1.
func (Alone) Size() int { return 1 }

// LocalRank is 0.
func (Alone) LocalRank() int { return 0 }

// Sum has nothing to add.
func (Alone) Sum([]float32) error { return nil }
