// How to evaluate, and which options suit which task.

package evaluate

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"cate/internal/dataset"
	"cate/internal/model"
	"cate/internal/train"
	"cate/internal/work"
)

// The protocols.
const (
	Cached = "cached"
	Paper  = "paper"
)

// The read-outs.
const (
	Grid = "grid" // every stage, by place and by part of the video
	Mean = "mean" // the last stage, averaged over space and time, as in the paper
)

const mostRepeats = 1000 // windows or draws

// Options say how to evaluate. The zero value is right for every task.
type Options struct {
	Protocol string // Cached or Paper; empty is the task's default
	Readout  string // Grid or Mean; empty is Grid where the task and the protocol have it
	Windows  int    // evenly spaced in each video; 0 is eight
	Shots    int    // training videos for each class; 0 is five, or what Something-Else was opened with
	Draws    int    // of those videos, where the set has no official few-shot split; 0 is five
	Seed     uint64 // of the draws, of pairs of clips, and of training
	Output   string // a .safetensors file or a folder, in which to save the model with its classifier
	KeepSeen bool   // score the videos that the model was trained on, too

	Train train.Options // used only where the task trains

	PaperCrop  bool                // show the encoder the paper's central crop, whatever the protocol
	OneSplit   bool                // score one official split or target, though the task could average them all
	Compared   []model.Facts       // of all the models that must be scored on the same videos, this one among them
	MostVideos int                 // on each side of a trial; 0 is all
	Within     *dataset.Evaluation // the videos to learn from and score on, in place of the set's own split
	OnModel    func(*model.File)   // is given the model with its classifier, by a task that Saves
}

// Check returns a usage error if the options do not suit the task.
func (t Task) Check(o Options) error {
	switch {
	case o.Protocol != "" && o.Protocol != Cached && o.Protocol != Paper:
		return work.Usagef("unknown protocol %q: choose cached or paper", o.Protocol)
	case o.Protocol == Paper && t.Trained == nil && !t.CachedInPaper, o.Protocol == Cached && t.Cached == nil:
		return work.Usagef("%s has no %s protocol", t.Name, o.Protocol)
	case o.Readout != "" && o.Readout != Grid && o.Readout != Mean:
		return work.Usagef("unknown read-out %q: choose grid or mean", o.Readout)
	case o.Readout == Grid && (!t.Describes || o.Protocol == Paper):
		return work.Usagef("the grid read-out is for linear, few-shot and retrieval, outside the paper's protocol")
	case o.Readout == Grid && o.Windows > model.MostWindows:
		return work.Usagef("the grid read-out takes at most %d windows", model.MostWindows)
	case min(o.Windows, o.Shots, o.Draws) < 0 || max(o.Windows, o.Draws) > mostRepeats:
		return work.Usagef("windows, shots and draws cannot be negative, nor windows and draws above %d", mostRepeats)
	case t.Draw == nil && o.Shots+o.Draws > 0:
		return work.Usagef("shots and draws are for few-shot, not %s", t.Name)
	case o.Output != "" && !t.Saves:
		return work.Usagef("%s saves no model: %s do", t.Name, strings.Join(saving(), " and "))
	}
	return nil
}

// saving names the tasks that can save a model.
func saving() (names []string) {
	for _, t := range Tasks() {
		if t.Saves {
			names = append(names, t.Name)
		}
	}
	return names
}

// Load opens a set for the task. One that draws shots gets the set's official few-shot split, if it has one.
func (t Task) Load(ctx context.Context, path string, o dataset.LoadOptions, w work.Options) (*dataset.Set, error) {
	if t.Draw != nil {
		o.Shots = cmp.Or(o.Shots, defaultShots)
		if set, err := dataset.Load(ctx, path, o, w); !errors.Is(err, dataset.ErrNoShots) {
			return set, err
		}
		o.Shots = 0
	}
	return dataset.Load(ctx, path, o, w)
}
