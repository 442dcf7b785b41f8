// What is measured at each step of training.

package work

import "time"

// Metrics is one line of a run's metrics.jsonl. Shares are percentages.
type Metrics struct {
	Step           int       `json:"step"` // from 1
	Steps          int       `json:"steps"`
	Epoch          float64   `json:"epoch"`
	Rate           float64   `json:"lr"`
	Loss           float64   `json:"loss"`
	Chance         float64   `json:"chance,omitempty"` // the pretraining loss of a model that has learnt nothing
	Accuracy       float64   `json:"accuracy"`         // at finding the partner view, or the class
	Information    *float64  `json:"mi_bound,omitempty"`
	Spread         *float64  `json:"spread,omitempty"` // of the features; 0 is collapse
	Probe          *float64  `json:"probe,omitempty"`  // the online probe's accuracy, before it learns from the batch
	ClipsPerSecond float64   `json:"clips_per_second"`
	InputWait      float64   `json:"input_wait"`
	Time           time.Time `json:"time"`
}
