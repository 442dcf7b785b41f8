// The videos that a run began with. Every draw depends on their number and order, so a run keeps to them even when
// the set has since lost a file, or a redrawn holdout has moved one.

package train

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/video"
)

const rosterFile = "videos.jsonl"

// A set that has changed by more than these shares is other data, and not the same with a few mishaps.
const (
	lostOneIn = 10
	newOneIn  = 100
)

// enrolled is one line of the roster.
type enrolled struct {
	Name    string  `json:"name"`
	Class   string  `json:"class,omitempty"` // only where the run learns from labels
	Frames  int     `json:"frames"`
	Width   int     `json:"width"`
	Height  int     `json:"height"`
	FPS     float64 `json:"fps"`
	Seconds float64 `json:"seconds"`
}

// Roster is the videos to train on, and the set that they are part of.
type Roster struct {
	Set      *dataset.Set
	Items    []dataset.Item
	Labelled bool // the labels decide the result
}

// nameOf is an item's key as JSON can hold it.
func nameOf(it dataset.Item) string { return strings.ToValidUTF8(it.Key(), "\ufffd") }

func (r Roster) enrol(it dataset.Item) enrolled {
	e := enrolled{nameOf(it), "", it.Info.Frames, it.Info.Width, it.Info.Height, it.Info.FPS, it.Info.Seconds}
	if r.Labelled {
		e.Class = r.Set.ClassOf(it)
	}
	return e
}

func (r Roster) write(dir string) error {
	return disk.Write(filepath.Join(dir, rosterFile), func(w io.Writer) (err error) {
		lines := json.NewEncoder(w)
		for i := 0; i < len(r.Items) && err == nil; i++ {
			err = lines.Encode(r.enrol(r.Items[i]))
		}
		return err
	})
}

// isLost reports whether a problem is only that of a video which Reconcile has already found to be gone.
func isLost(p dataset.Problem) bool { return p.Path == "" }

// Reconcile returns the run's own videos, in its order, wherever they are now. One that is gone keeps its place but
// has no path, so that the loader treats it like a file that vanishes mid-run.
func (r *Run) Reconcile(now Roster, notify func(string)) ([]dataset.Item, error) {
	path := filepath.Join(r.Dir, rosterFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	present, unclaimed := make(map[string]*dataset.Item, len(now.Set.Items)), make(map[string]bool, len(now.Items))
	for i, it := range now.Set.Items {
		present[nameOf(it)] = &now.Set.Items[i]
	}
	for i, it := range now.Items {
		present[nameOf(it)], unclaimed[nameOf(it)] = &now.Items[i], true
	}
	items := make([]dataset.Item, 0, len(now.Items))
	var lost, heldOut, added []string
	for line := range bytes.Lines(text) {
		var e enrolled
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, fmt.Errorf("%s:%d is damaged: %w", path, len(items)+1, err)
		}
		it := present[e.Name]
		switch _, trains := unclaimed[e.Name]; {
		case it == nil:
			lost = append(lost, e.Name)
			it = &dataset.Item{Name: e.Name, Label: slices.Index(now.Set.Classes, e.Class)} // or NoLabel
			it.Info = video.Info{Frames: e.Frames, Width: e.Width, Height: e.Height, FPS: e.FPS, Seconds: e.Seconds}
		case now.enrol(*it) != e:
			return nil, r.refuse(fmt.Sprintf("data (%s has another length, size or label; restore or remove it to go on)", e.Name))
		case trains:
			unclaimed[e.Name] = false
		default:
			heldOut = append(heldOut, e.Name)
		}
		items = append(items, *it)
	}
	for _, it := range now.Items {
		if unclaimed[nameOf(it)] {
			added = append(added, nameOf(it))
		}
	}

	// Each file that goes can move one other across a drawn holdout, in either direction.
	switch n := len(items); {
	case len(lost) > max(1, n/lostOneIn) || len(lost) > n-r.Stored.Settings.Batch:
		return nil, r.refuse(fmt.Sprintf("data (%s: gone, of %d)", some(lost), n))
	case len(heldOut) > max(1, n/lostOneIn):
		return nil, r.refuse(fmt.Sprintf("data (%s: no longer for training)", some(heldOut)))
	case len(added) > max(len(lost), n/newOneIn):
		return nil, r.refuse(fmt.Sprintf("data (%s: new)", some(added)))
	}
	for _, change := range []struct {
		names []string
		text  string
	}{
		{lost, "gone since the run began, so other videos stand in"},
		{heldOut, "held out now, but the run has trained on it, which will flatter an evaluation"},
		{added, "not among the videos that the run began with, so left out"},
	} {
		if len(change.names) > 0 {
			notify(fmt.Sprintf("warning: %s: %s", some(change.names), change.text))
		}
	}
	return items, nil
}

func some(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
}
