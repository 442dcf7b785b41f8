// What an evaluation finds, and how a run folder keeps it.

package cate

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"cate/internal/disk"
	"cate/internal/measure"
)

// Evaluation is the outcome of [Model.Evaluate]. Accuracies, precisions and recalls are percentages.
type Evaluation struct {
	Task     string `json:"task,omitempty"`
	Protocol string `json:"protocol,omitempty"` // "paper", or empty for the default
	Data     string `json:"data,omitempty"`     // the set's absolute path
	Name     string `json:"name,omitempty"`     // of the split, target or draw, such as "split 2"; or "location"
	Split    string `json:"split"`              // what was scored on: val or test
	Shots    int    `json:"shots,omitempty"`
	Windows  int    `json:"windows,omitempty"`

	Top1      *float64           `json:"top1,omitempty"`
	Top5      *float64           `json:"top5,omitempty"`      // only with more than five classes
	Spread    *float64           `json:"spread,omitempty"`    // the standard deviation of Top1 over splits or draws
	Commonest *float64           `json:"commonest,omitempty"` // time-shift: Top1 of always guessing the commonest bucket
	Recall    map[string]float64 `json:"recall,omitempty"`    // retrieval: by the number of neighbours

	Equivariance []Equivariance `json:"equivariance,omitempty"` // by transformation
	MatchBatch   int            `json:"match_batch,omitempty"`  // equivariance: videos among which the head finds a partner

	// Counts of videos. Where there are Parts, each is the greatest among them.
	Train      int `json:"train"`      // learnt from
	Test       int `json:"test"`       // scored
	Unscored   int `json:"unscored"`   // that should have been scored, but could not be read
	Unlabelled int `json:"unlabelled"` // left out for want of a label
	Skipped    int `json:"skipped"`    // that could not be read, in the whole set

	Model string   `json:"model,omitempty"` // the file that was saved; of the first part, if there are several
	Notes []string `json:"notes,omitempty"` // what the figures should not be read without

	Classes          []string  `json:"classes,omitempty"`
	AveragePrecision []float64 `json:"average_precision,omitempty"` // by class; 0 for one with no video to score
	Confusion        [][]int   `json:"confusion,omitempty"`         // [true class][predicted class], summed over Parts

	// Parts are the official splits, draws or targets that the figures are the mean of, if there are several.
	Parts []Evaluation `json:"parts,omitempty"`
}

// score fills in the figures of a classifier.
func (e *Evaluation) score(c measure.Classifier, test examples) error {
	if test.Rows == 0 {
		return errors.New("none of the videos to score on could be read")
	}
	probabilities, err := c.Probabilities(test.Matrix)
	if err != nil {
		return err
	}
	m, err := measure.Score(probabilities, test.labels)
	e.Top1, e.AveragePrecision, e.Confusion = &m.Top1, m.AveragePrecision, m.Confusion
	if len(e.Classes) > 5 {
		e.Top5 = &m.Top5
	}
	return err
}

// combine takes the mean of several classifiers' figures: for dSprites' location, the geometric mean of x and y.
func combine(parts []Evaluation, location bool) Evaluation {
	if len(parts) == 1 {
		return parts[0]
	}
	all := Evaluation{Split: parts[0].Split, Classes: parts[0].Classes, Parts: parts}
	var each []measure.Metrics
	var top1 []float64
	for i, p := range parts {
		all.Train, all.Test = max(all.Train, p.Train), max(all.Test, p.Test)
		all.Unscored, all.Unlabelled = max(all.Unscored, p.Unscored), max(all.Unlabelled, p.Unlabelled)
		m := measure.Metrics{Top1: *p.Top1, AveragePrecision: p.AveragePrecision, Confusion: p.Confusion}
		if p.Top5 != nil {
			m.Top5 = *p.Top5
		}
		each, top1, parts[i].Classes = append(each, m), append(top1, m.Top1), nil
	}
	mean := measure.Mean(each)
	if location {
		all.Name = "location"
		mean.Top1, mean.Top5 = math.Sqrt(each[0].Top1*each[1].Top1), math.Sqrt(each[0].Top5*each[1].Top5)
	} else {
		_, spread := measure.MeanSpread(top1)
		all.Spread = &spread
	}
	all.Top1, all.AveragePrecision, all.Confusion = &mean.Top1, mean.AveragePrecision, mean.Confusion
	if parts[0].Top5 != nil {
		all.Top5 = &mean.Top5
	}
	return all
}

const (
	evaluationsDir    = "evaluations"
	evaluationVersion = 1
)

type storedEvaluation struct {
	Version int `json:"version"`
	Evaluation
}

// Save keeps the evaluation in a run folder, in place of any earlier one of the same kind on the same set.
func (e *Evaluation) Save(run string) error {
	text, err := json.Marshal(storedEvaluation{evaluationVersion, *e})
	if err != nil {
		return err
	}
	kind := sha256.Sum256(fmt.Appendln(nil, e.Protocol, e.Data, e.Name, e.Shots, e.Windows))
	return disk.WriteBytes(filepath.Join(run, evaluationsDir, fmt.Sprintf("%s-%x.json", e.Task, kind[:4])), append(text, '\n'))
}

// ReadEvaluations returns those that were saved in a run folder, in the order of their tasks' names.
func ReadEvaluations(run string) (all []Evaluation, err error) {
	entries, err := os.ReadDir(filepath.Join(run, evaluationsDir))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		path, stored := filepath.Join(run, evaluationsDir, entry.Name()), storedEvaluation{}
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		switch err := json.Unmarshal(text, &stored); {
		case stored.Version > evaluationVersion:
			return nil, fmt.Errorf("%s: %w", path, disk.ErrNewer)
		case err != nil:
			return nil, fmt.Errorf("%s is damaged: %w", path, err)
		case stored.Version < 1:
			return nil, fmt.Errorf("%s is not an evaluation that cate saved", path)
		}
		all = append(all, stored.Evaluation)
	}
	return all, nil
}
