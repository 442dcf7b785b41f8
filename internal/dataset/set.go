// Package dataset turns what a user calls DATA (a file, a folder, a list, or a public set as distributed)
// into items with labels and splits, and keeps what an evaluation scores on away from training.
package dataset

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"cate/internal/video"
)

// Split names the part of a set that an item belongs to.
type Split string

// The splits. A set that has a Base split, as Something-Else does, pretrains on that alone.
const (
	Train Split = "train"
	Val   Split = "val"
	Test  Split = "test"
	Base  Split = "base"
)

var splitNames = map[string]Split{
	"train": Train, "training": Train,
	"val": Val, "valid": Val, "validate": Val, "validation": Val, "dev": Val, "eval": Val,
	"test": Test, "testing": Test,
}

// heldOut reports whether an evaluation may score on the split.
func (s Split) heldOut() bool { return s == Val || s == Test }

// NoLabel is the Label of an item that has none.
const NoLabel = -1

// Item is one video, folder of frames or still image.
type Item struct {
	Path   string // opens from the working directory; a sprite's is "archive#row", which only Open can read
	Name   string // as the user wrote it: relative to the set, and the same if the set moves
	Label  int    // index into Set.Classes, or NoLabel
	Split  Split
	Group  string     // items of one group stay on one side of a holdout
	Info   video.Info // filled by Scan
	Graded bool       // it is HDR or has wide values; filled by Scan

	inside  string   // where Name is absolute, its part below the list's folder, if any
	digest  uint64   // of the contents, filled by Scan
	unit    string   // names its recording, where Scan found that to be more than its Group or itself
	drawn   bool     // it is in Val by a drawn holdout
	moved   bool     // see Regrouped
	leaks   bool     // a training item that is also held out
	sprites *sprites // for dSprites, whose items are not files
	sprite  int
}

// Key is the item's name in the one spelling that survives moving the set, also to another system.
func (it Item) Key() string {
	return path.Clean(strings.ReplaceAll(cmp.Or(it.inside, it.Name), `\`, "/"))
}

// identity is the same for a scanned video, its copies, and what is prepared from them. It is 0 for a sprite.
func (it Item) identity() uint64 { return cmp.Or(it.Info.Origin, it.digest) }

// Open starts decoding the item.
func (it Item) Open() (*video.Reader, error) {
	if it.sprites == nil {
		return video.Open(it.Path)
	}
	picture, err := it.sprites.picture(it.sprite)
	if err != nil {
		return nil, err
	}
	return video.Still(picture)
}

// Problem is something wrong with one file.
type Problem struct {
	Path    string `json:"path"`
	Reason  string `json:"reason"`
	Skipped bool   `json:"skipped"` // false where the file is still in Items, as a damaged one is
}

// Set is a collection of items.
type Set struct {
	Layout         string // folder, list, ssv1, ssv2, something-else, kinetics, ucf101, hmdb51, clevr or dsprites
	Items          []Item
	Classes        []string
	Problems       []Problem
	OfficialSplits int      // how many values Options.Split may take
	Targets        []string // the values that Options.Target may take
	Notes          []string // choices made on the user's behalf, to be announced; see also SplitNotes

	Asked Options // what it was opened with, as given

	source    string         // what was opened
	options   Options        // what it was opened with, defaults filled in
	labels    map[string]int // class name to index
	scored    Split          // what an evaluation scores on; empty if nothing
	holdout   bool           // whether that split was drawn
	inherited bool           // the holdout was drawn for the source of this prepared set, and stays as listed
	unusable  int            // labelled items of that split which Scan removed
	sprites   *sprites

	recordings *recordings // nil until Scan has looked for them
}

// ClassOf is the name of an item's class, or nothing if it has no label.
func (s *Set) ClassOf(it Item) string {
	if it.Label == NoLabel {
		return ""
	}
	return s.Classes[it.Label]
}

// Pretraining returns the items to pretrain on. Unless all is set, nothing that an evaluation scores on is among them.
func (s *Set) Pretraining(all bool) []Item {
	if all {
		return slices.Clone(s.Items)
	}
	split := Train
	if slices.ContainsFunc(s.Items, func(it Item) bool { return it.Split == Base }) {
		split = Base
	}
	return slices.DeleteFunc(slices.Clone(s.Items), func(it Item) bool { return it.Split != split || it.leaks })
}

// Evaluation is the labelled items to fit a classifier on and to score it on.
type Evaluation struct {
	Train, Test []Item
	Split       Split // which split Test is
	Unlabelled  int   // items of either side left out for want of a label
	Unusable    int   // items that belong in Test but cannot be read
}

// labelled sorts the items into the two sides of an evaluation, either of which may be empty.
func (s *Set) labelled() Evaluation {
	e := Evaluation{Split: s.scored, Unusable: s.unusable}
	for _, it := range s.Items {
		switch {
		case it.Split != Train && it.Split != s.scored, it.leaks:
		case it.Label == NoLabel:
			e.Unlabelled++
		case it.Split == Train:
			e.Train = append(e.Train, it)
		default:
			e.Test = append(e.Test, it)
		}
	}
	return e
}

// Evaluation scores on the validation split, or on the test split where that is the only labelled one.
func (s *Set) Evaluation() (Evaluation, error) {
	e := s.labelled()
	var err error
	switch {
	case len(s.Classes) == 0:
		err = errors.New("it has no labels; put the videos in one folder per class, or list them as path,label")
	case len(e.Train) == 0:
		err = errors.New("it has no usable labelled video to train on that is not also held out")
	case s.scored == "":
		err = errors.New("no class has a second video, group or recording to hold out; label one more")
	case len(e.Test) == 0:
		err = fmt.Errorf("its %s split has no usable labelled video", s.scored)
	default:
		return e, nil
	}
	return Evaluation{}, fmt.Errorf("cannot evaluate on %s: %w", s.source, err)
}

// Fingerprint identifies scanned items by their names and lengths, wherever they lie and whenever they were copied.
func Fingerprint(items []Item) string {
	hash := sha256.New()
	var line []byte
	for _, it := range items {
		line = fmt.Appendf(line[:0], "%s\x00%d\n", it.Key(), it.Info.Frames)
		hash.Write(line)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// add appends an item of the named class; an empty name means no label.
func (s *Set) add(it Item, class string) {
	it.Label = NoLabel
	if class != "" {
		it.Label = s.class(class)
	}
	s.Items = append(s.Items, it)
}

func (s *Set) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (s *Set) skip(path, reason string) {
	s.Problems = append(s.Problems, Problem{Path: path, Reason: reason, Skipped: true})
}

func isInteger(text string) bool {
	_, err := strconv.Atoi(text)
	return err == nil
}
