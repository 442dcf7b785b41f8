// Package evaluate scores a model on a set. Each task is one file that registers itself, and every score, whoever
// asks for it, comes from [Evaluator.Run]. seen.go has the one rule on what may be scored.
package evaluate

import (
	"context"
	"slices"
	"strings"

	"cate/internal/registry"
	"cate/internal/work"
)

// A Task is one kind of evaluation. It needs a Name and at least one of the two methods.
type Task struct {
	Name  string
	About string // one line, for help
	Place int    // in lists of tasks

	Cached  Method // works on features that are computed once; the default, if there is one
	Trained Method // runs the training loop; the paper's protocol

	Unlabelled bool // it needs no labels
	AllSplits  bool // its figure is the mean Top1 over all of a set's official splits, not that of the first
	Saves      bool // it can save a classifier
	Describes  bool // it can take descriptions in place of mean features
	FirstFrame bool // it shows the encoder each video's first frame alone

	CachedInPaper bool // it has no Trained; its paper's protocol is Cached, on the paper's central crop

	// Prepare, if set, may refuse the model or add a note, before any work is done.
	Prepare func(j *Job) error
	// Draw, if set, replaces the trial by ones with a few training videos of each class. The task then takes the
	// options Shots and Draws.
	Draw func(j *Job, whole Trial) []Trial
}

// A Method gives a result for each trial. There is only one trial unless the task has AllSplits or Draw.
type Method func(ctx context.Context, j *Job, trials []Trial) ([]Result, error)

var tasks = registry.New[Task]("task")

// Register adds a task to the table.
func Register(t Task) { tasks.Add(t.Name, t) }

// Find returns the named task.
func Find(name string) (Task, error) {
	t, err := tasks.Find(name)
	if err != nil {
		return t, work.Usagef("unknown task %q: choose from %s", name, strings.Join(Names(), ", "))
	}
	return t, nil
}

// Tasks are in the order of their places.
func Tasks() []Task {
	var all []Task
	for _, name := range tasks.Names() {
		t, _ := tasks.Find(name)
		all = append(all, t)
	}
	slices.SortStableFunc(all, func(a, b Task) int { return a.Place - b.Place })
	return all
}

// Names are those of Tasks.
func Names() (names []string) {
	for _, t := range Tasks() {
		names = append(names, t.Name)
	}
	return names
}

// Trains reports whether the task runs the training loop under a protocol.
func (t Task) Trains(protocol string) bool {
	return t.Cached == nil || protocol == Paper && t.Trained != nil
}
