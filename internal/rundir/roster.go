// The videos that a run began with. Every draw depends on their number and order, so a run keeps to them even when
// the set has since lost a file, or a redrawn holdout has moved one.

package rundir

import (
	"bytes"
	"crypto/sha256"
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

// A run refuses a set that has lost or gained more than these shares of its videos.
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
	Digest  string  `json:"digest,omitempty"` // of its bytes

	Pace video.Pace `json:"pace,omitzero"`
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
	e := enrolled{
		Name: nameOf(it), Frames: it.Info.Frames, Width: it.Info.Width, Height: it.Info.Height,
		FPS: it.Info.FPS, Seconds: it.Info.Seconds, Digest: it.Digest(), Pace: it.Info.Pace,
	}
	if r.Labelled {
		e.Class = r.Set.ClassOf(it)
	}
	return e
}

// Fingerprint identifies what a run is taught about its videos. It is empty where that is nothing.
func (r Roster) Fingerprint() string {
	if !r.Labelled {
		return ""
	}
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q", r.Set.Classes)
	for _, it := range r.Items {
		_, _ = fmt.Fprintln(hash, it.Label)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

func (r Roster) write(dir string) error {
	return disk.Write(filepath.Join(dir, rosterFile), func(w io.Writer) error {
		lines := json.NewEncoder(w)
		for _, it := range r.Items {
			if err := lines.Encode(r.enrol(it)); err != nil {
				return err
			}
		}
		return nil
	})
}

// IsLost reports whether a problem is only that of a video which Reconcile has already found to be gone.
func IsLost(p dataset.Problem) bool { return p.Path == "" }

// placeholder stands for a video that is gone. It has no path, so the loader treats it like a file that vanishes
// during a run.
func (e enrolled) placeholder(classes []string) dataset.Item {
	return dataset.Item{
		Name:  e.Name,
		Label: slices.Index(classes, e.Class), // which is NoLabel for no class
		Info: video.Info{
			Frames: e.Frames, Width: e.Width, Height: e.Height, FPS: e.FPS, Seconds: e.Seconds, Pace: e.Pace,
		},
	}
}

// changes name the videos in which a set differs from a run's roster.
type changes struct {
	lost, heldOut, added, rewritten []string
	// Neither of these counts a video that changed sides only because its recording was found.
	withdrawn int             // videos of heldOut
	fresh     map[string]bool // groups and recordings of added
}

// Reconcile returns the run's own videos, in its order, wherever they are now.
func (f *Folder) Reconcile(now Roster, notify func(string)) ([]dataset.Item, error) {
	items, c, err := f.match(now)
	if err != nil {
		return nil, err
	}
	// Each file that goes can move one other, or its recording, across a drawn holdout, in either direction.
	switch n := len(items); {
	case len(c.lost) > max(1, n/lostOneIn) || len(c.lost) > max(0, n-f.Stored.Settings.Batch):
		return nil, f.refuse(fmt.Sprintf("data (%s: gone, of %d)", some(c.lost), n))
	case c.withdrawn > max(1, n/lostOneIn):
		return nil, f.refuse(fmt.Sprintf("data (%s: no longer for training)", some(c.heldOut)))
	case len(c.fresh) > max(len(c.lost), n/newOneIn):
		return nil, f.refuse(fmt.Sprintf("data (%s: new)", some(c.added)))
	case len(c.rewritten) > 0 && IsFinished(f.Dir): // the model would pass for one of these videos
		return nil, f.refuse(fmt.Sprintf("data (%s: other contents)", some(c.rewritten)))
	}
	warn := func(names []string, text string) {
		if len(names) > 0 {
			notify(fmt.Sprintf("warning: %s: %s", some(names), text))
		}
	}
	warn(c.lost, "gone since the run began, so other videos stand in")
	warn(c.heldOut, "held out now, but the run has trained on it, so evaluations will leave it out")
	warn(c.added, "not among the videos that the run began with, so left out")
	warn(c.rewritten, "other bytes than when the run began; it goes on, in case they were only encoded again")
	return items, nil
}

// match finds each line of the stored roster in the set as it is now.
func (f *Folder) match(now Roster) (items []dataset.Item, c changes, err error) {
	path := filepath.Join(f.Dir, rosterFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, c, err
	}
	present := make(map[string]*dataset.Item, len(now.Set.Items))
	for i, it := range now.Set.Items {
		present[nameOf(it)] = &now.Set.Items[i]
	}
	matched := make(map[string]bool, len(now.Items)) // for each video that is now for training
	for i, it := range now.Items {
		present[nameOf(it)] = &now.Items[i]
		matched[nameOf(it)] = false
	}
	items = make([]dataset.Item, 0, len(now.Items))
	c.fresh = map[string]bool{}
	for line := range bytes.Lines(text) {
		var e enrolled
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, c, fmt.Errorf("%s:%d is damaged: %w", path, len(items)+1, err)
		}
		it := present[e.Name]
		if it != nil {
			if e.Digest != "" && e.Digest != it.Digest() {
				c.rewritten = append(c.rewritten, e.Name)
			}
			e.Digest = it.Digest()        // so that the rest can be compared
			if e.Pace == (video.Pace{}) { // a run of version 1 or 2 counts every pause as time, and must go on so
				it = new(*it)
				it.Info.Pace = e.Pace
			}
		}
		switch _, trains := matched[e.Name]; {
		case it == nil:
			c.lost = append(c.lost, e.Name)
			it = new(e.placeholder(now.Set.Classes))
		case now.enrol(*it) != e:
			const changed = "data (%s has another length, size or label; restore or remove it to go on)"
			return nil, c, f.refuse(fmt.Sprintf(changed, e.Name))
		case trains:
			matched[e.Name] = true
		default:
			c.heldOut = append(c.heldOut, e.Name)
			if !it.Regrouped() {
				c.withdrawn++
			}
		}
		items = append(items, *it)
	}
	for _, it := range now.Items {
		if !matched[nameOf(it)] {
			c.added = append(c.added, nameOf(it))
			if !it.Regrouped() {
				c.fresh[it.Together()] = true
			}
		}
	}
	return items, c, nil
}

func some(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
}
