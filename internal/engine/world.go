// The processes of a job, and how they agree on errors and settings.

package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// World is the group of processes that train together. All of them must make the same calls in the same order.
type World interface {
	Rank() int      // from 0
	Size() int      // the number of processes
	LocalRank() int // among the processes on this host

	// Sum replaces values with their sum over all processes, which is the same to the bit on each.
	Sum(values []float32) error
	// Exchange gives every process the bytes of all, by rank.
	Exchange(mine []byte) ([][]byte, error)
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

// Exchange returns mine.
func (Alone) Exchange(mine []byte) ([][]byte, error) { return [][]byte{mine}, nil }

// SharedError is an error that every process has, so that all can end in good order. After any other error, the
// rest may be waiting for this process, and the job must be aborted.
type SharedError struct{ error }

func (e SharedError) Unwrap() error { return e.error }

// Shared marks an error that every process is known to have.
func Shared(err error) error { return SharedError{err} }

// Together returns an error on every process if own is one on any. It costs one round trip when there is none.
func Together(w World, own error) error {
	if w.Size() == 1 {
		return own
	}
	counts := []float32{0, 0} // of processes that were interrupted, and that failed
	text := ""
	if errors.Is(own, context.Canceled) {
		counts[0] = 1
	} else if own != nil {
		counts[1], text = 1, own.Error()
	}
	if err := w.Sum(counts); err != nil {
		return err
	}
	switch {
	case counts[1] == 0 && counts[0] > 0:
		return SharedError{context.Canceled}
	case counts[1] == 0:
		return nil
	}
	texts, err := w.Exchange([]byte(text))
	if err != nil {
		return err
	}
	rank := slices.IndexFunc(texts, func(text []byte) bool { return len(text) > 0 })
	if rank == 0 && w.Rank() == 0 {
		return SharedError{own}
	}
	return SharedError{fmt.Errorf("rank %d: %s", rank, texts[rank])}
}

// Agree returns an error on every process unless all give the same value for the named thing.
func Agree(w World, name, value string) error {
	values, err := w.Exchange([]byte(value))
	for rank, theirs := range values {
		if string(theirs) != string(values[0]) {
			const format = "the ranks disagree on %s: rank 0 has %s, and rank %d has %s"
			return SharedError{fmt.Errorf(format, name, values[0], rank, theirs)}
		}
	}
	return err
}
