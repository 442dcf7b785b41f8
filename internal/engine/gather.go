// Exchanging Go values among the processes of a job.

package engine

import (
	"bytes"
	"encoding/gob"
)

// Gather gives every process the values of all, by rank. Only exported fields travel.
func Gather[T any](w World, mine T) ([]T, error) {
	if w.Size() == 1 {
		return []T{mine}, nil
	}
	var message bytes.Buffer
	if err := gob.NewEncoder(&message).Encode(mine); err != nil {
		return nil, err
	}
	messages, err := w.Exchange(message.Bytes())
	if err != nil {
		return nil, err
	}
	all := make([]T, len(messages))
	for rank, theirs := range messages {
		if err := gob.NewDecoder(bytes.NewReader(theirs)).Decode(&all[rank]); err != nil {
			return nil, err
		}
	}
	return all, nil
}
